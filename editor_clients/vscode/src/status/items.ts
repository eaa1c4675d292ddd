import type * as vscode from "vscode";
import type { Connection } from "../server/connection";
import type { Selection } from "../sessions/selection";
import { StatusItem } from "./item";

/** Keeps one status item for each target of the selection. */
export class StatusItems {
  private readonly items = new Map<string, StatusItem>();
  private readonly listener: vscode.Disposable;

  constructor(
    private readonly connection: Connection,
    private readonly selection: Selection,
  ) {
    this.listener = selection.onChange(() => this.update());
    this.update();
  }

  /** Has the items whose sessions did not exist ask for them again. */
  retry(): void {
    for (const item of this.items.values()) item.watch.retry();
  }

  dispose(): void {
    this.listener.dispose();
    for (const item of this.items.values()) item.dispose();
  }

  private update(): void {
    const wanted = new Map(this.selection.targets.map((target) => [JSON.stringify(target), target]));
    for (const [key, item] of this.items) {
      if (wanted.has(key)) continue;
      item.dispose();
      this.items.delete(key);
    }
    for (const [key, target] of wanted) {
      if (!this.items.has(key)) this.items.set(key, new StatusItem(this.connection, target));
    }
  }
}
