import * as vscode from "vscode";
import { Command } from "../commands";
import { escapeIcons } from "../escape";
import type { Display } from "../protocol";
import type { Connection } from "../server/connection";
import type { Target } from "../sessions/targets";
import { Watch } from "../sessions/watch";
import { Categories } from "./categories";
import { absenceHover, HOVER_COMMANDS, usageHover } from "./hover";

const PRIORITY = 50;

// Each level has an icon of its own, so that it can be told without its colour.
const LEVELS: Partial<Record<Display["level"], { icon: string; background: string }>> = {
  warning: { icon: "warning", background: "statusBarItem.warningBackground" },
  critical: { icon: "error", background: "statusBarItem.errorBackground" },
};

/** One session's entry in the status bar. */
export class StatusItem {
  readonly watch: Watch;
  private readonly categories: Categories;
  private readonly item: vscode.StatusBarItem;
  /** One object for good: VS Code voids a command when given another, and a click in between would fail. */
  private readonly openPanel: vscode.Command;
  private drawn = "";

  constructor(
    private readonly connection: Connection,
    private readonly target: Target,
  ) {
    const { session } = target;
    // VS Code orders items of one priority by their ids, and remembers by id which ones the user has hidden.
    const id = ["usage", target.folderName, session.kernel, session.id].filter(Boolean).join(".");
    this.item = vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Right, PRIORITY);
    this.item.name = session.kernel ? `Context: ${session.kernel}` : "Context";
    this.openPanel = { command: Command.openPanel, title: "Show Breakdown", arguments: [session] };
    this.categories = new Categories(connection, session, () => this.draw());
    this.watch = new Watch(connection, session, () => {
      this.categories.follow(this.watch.usage);
      this.draw();
    });
    this.draw();
    this.item.show();
  }

  dispose(): void {
    this.watch.dispose();
    this.categories.dispose();
    this.item.dispose();
  }

  private draw(): void {
    // Each change redraws an open hover under the pointer, so a push that changes nothing here is passed over.
    const { usage, absence } = this.watch;
    const content = JSON.stringify([usage?.display ?? absence, this.categories.counted]);
    if (content === this.drawn) return;
    this.drawn = content;
    if (usage) this.drawUsage(usage.display);
    else this.drawAbsence();
  }

  private drawUsage({ text, tooltip, level }: Display): void {
    const { session, pinned, folderName } = this.target;
    const style = LEVELS[level];
    const icons = [pinned && "pinned", style?.icon ?? (!pinned && "pie-chart")].filter(Boolean);
    const words = folderName ? `${folderName}: ${text}` : text;
    this.item.text = `${icons.map((icon) => `$(${icon})`).join(" ")} ${escapeIcons(words)}`;
    this.item.accessibilityInformation = {
      label: `Context${style ? `, ${level}` : ""}: ${words}`,
      role: "button",
    };
    this.item.backgroundColor = style && new vscode.ThemeColor(style.background);
    this.item.command = this.openPanel;
    this.setHover(usageHover(tooltip, session, this.categories.counted));
  }

  private drawAbsence(): void {
    const { absence, refusal } = this.watch;
    const isDown = this.connection.state === "missing" || this.connection.state === "failed";
    this.item.text = `$(${isDown || refusal ? "circle-slash" : "loading~spin"}) ${absence.text}`;
    this.item.accessibilityInformation = { label: absence.text, role: "button" };
    this.item.backgroundColor = undefined;
    this.item.command = isDown ? Command.restartServer : refusal ? Command.pickSession : Command.showLog;
    this.setHover(absenceHover(absence.detail));
  }

  private setHover(markdown: string): void {
    const hover = new vscode.MarkdownString(markdown);
    hover.isTrusted = { enabledCommands: HOVER_COMMANDS };
    this.item.tooltip = hover;
  }
}
