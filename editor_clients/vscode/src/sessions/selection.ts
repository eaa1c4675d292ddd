import type { Connection, Watch } from "ctx-sidecar-client";
import type { SessionRef } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";
import { chooseTargets, type Target } from "./targets";
import { watchTitled } from "./watch";

const PINNED = "pinnedSession";

/** Which sessions this window shows: those of its folders, those bound through the API, or a pinned one. */
export class Selection {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  private folders: { name: string; cwd: string; watch: Watch }[] = [];
  private readonly bound = new Set<SessionRef>();
  private readonly folderListener = vscode.workspace.onDidChangeWorkspaceFolders(() => this.watchFolders());

  constructor(
    private readonly connection: Connection,
    private readonly memory: vscode.Memento,
  ) {
    this.watchFolders();
  }

  get targets(): Target[] {
    const folders = this.folders.map(({ name, cwd, watch }) => ({ name, cwd, usage: watch.usage }));
    return chooseTargets(folders, [...this.bound], this.pinned);
  }

  get pinned(): SessionRef | undefined {
    return this.memory.get(PINNED);
  }

  /** Pins a session, or with undefined goes back to following the workspace. */
  async pin(session: SessionRef | undefined): Promise<void> {
    await this.memory.update(PINNED, session);
    this.changed.fire();
  }

  bind(session: SessionRef): vscode.Disposable {
    const binding = { ...session };
    this.bound.add(binding);
    this.changed.fire();
    return new vscode.Disposable(() => {
      this.bound.delete(binding);
      this.changed.fire();
    });
  }

  dispose(): void {
    this.folderListener.dispose();
    for (const { watch } of this.folders) watch.dispose();
  }

  private watchFolders(): void {
    for (const { watch } of this.folders) watch.dispose();
    this.folders = (vscode.workspace.workspaceFolders ?? []).map(({ name, uri: { fsPath: cwd } }) => ({
      name,
      cwd,
      watch: watchTitled(this.connection, { cwd }, () => this.changed.fire()),
    }));
    this.changed.fire();
  }
}
