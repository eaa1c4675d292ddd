import type { Connection } from "ctx-sidecar-client";
import * as vscode from "vscode";
import { escapeIcons } from "../escape";
import type { Selection } from "../sessions/selection";
import type { Target } from "../sessions/targets";
import { StatusItem } from "./item";
import { ThresholdNotices } from "./notices";

/** Keeps one status item for each target of the selection. */
export class StatusItems {
  private readonly items = new Map<string, StatusItem>();
  private readonly notices = new ThresholdNotices();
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

  /** The only item's target, or that of the one which the user chooses. */
  async pick(): Promise<Target | undefined> {
    const choices = [...this.items.values()].map(({ target, watch }) => ({
      label: escapeIcons(
        (!this.connection.isSilent && watch.usage?.display.text) ||
          (target.session.kernel ?? target.session.id ?? target.session.path ?? ""),
      ),
      description: escapeIcons(target.folderName ?? ""),
      target,
    }));
    if (choices.length < 2) return choices[0]?.target;
    return (await vscode.window.showQuickPick(choices, { placeHolder: "Which agent?" }))?.target;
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
      if (this.items.has(key)) continue;
      const item = new StatusItem(this.connection, target, (usage) =>
        this.notices.follow(target.session, usage),
      );
      this.items.set(key, item);
    }
  }
}
