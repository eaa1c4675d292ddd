import type { Watch } from "ctx-sidecar-client";
import { type Connection, isDown } from "ctx-sidecar-client";
import type { Display, Usage } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";
import { Command } from "../commands";
import { escapeIcons } from "../escape";
import { SILENCE } from "../server/absence";
import type { Target } from "../sessions/targets";
import { absenceOf, watchTitled } from "../sessions/watch";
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
    readonly target: Target,
    onUsage: (usage: Usage) => void,
  ) {
    const { session } = target;
    // VS Code orders items of one priority by their ids, and remembers by id which ones the user has hidden.
    const id = ["usage", target.folderName, session.kernel, session.id].filter(Boolean).join(".");
    this.item = vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Right, PRIORITY);
    this.item.name = session.kernel ? `Context: ${session.kernel}` : "Context";
    this.openPanel = { command: Command.openPanel, title: "Show Breakdown", arguments: [session] };
    this.categories = new Categories(connection, session, () => this.draw());
    this.watch = watchTitled(connection, session, () => {
      this.categories.follow(this.watch.usage);
      this.draw();
      if (this.watch.usage) onUsage(this.watch.usage);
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
    const { usage } = this.watch;
    const { isSilent } = this.connection;
    const content = JSON.stringify([
      usage?.display ?? absenceOf(this.watch, this.connection),
      usage?.setup,
      isSilent,
      this.categories.counted,
    ]);
    if (content === this.drawn) return;
    this.drawn = content;
    if (isSilent) this.drawSilence(usage?.display);
    else if (usage) this.drawUsage(usage);
    else this.drawAbsence();
  }

  private drawUsage(usage: Usage): void {
    const { text, level } = usage.display;
    const { session, pinned } = this.target;
    const style = LEVELS[level];
    const icons = [pinned && "pinned", style?.icon ?? (!pinned && "pie-chart")].filter(Boolean);
    const words = this.inFolder(text);
    this.item.text = `${icons.map((icon) => `$(${icon})`).join(" ")} ${escapeIcons(words)}`;
    this.item.accessibilityInformation = {
      label: `Context${style ? `, ${level}` : ""}: ${words}`,
      role: "button",
    };
    this.item.backgroundColor = style && new vscode.ThemeColor(style.background);
    this.item.command = this.openPanel;
    this.setHover(usageHover(usage, session, this.categories.counted));
  }

  private drawSilence(last?: Display): void {
    const words = last ? `${SILENCE.text}: ${this.inFolder(last.text)}` : "context: no answer";
    this.item.text = `$(debug-disconnect) ${escapeIcons(words)}`;
    this.item.accessibilityInformation = { label: `Context, ${words}`, role: "button" };
    this.item.backgroundColor = undefined;
    this.item.command = this.openPanel;
    this.setHover(absenceHover(SILENCE.detail));
  }

  private drawAbsence(): void {
    const [{ refusal }, absence] = [this.watch, absenceOf(this.watch, this.connection)];
    const isGone = isDown(this.connection);
    this.item.text = `$(${isGone || refusal ? "circle-slash" : "loading~spin"}) ${absence.text}`;
    this.item.accessibilityInformation = { label: absence.text, role: "button" };
    this.item.backgroundColor = undefined;
    this.item.command = isGone ? Command.restartServer : refusal ? Command.pickSession : Command.showLog;
    this.setHover(absenceHover(absence.detail));
  }

  private inFolder(text: string): string {
    return this.target.folderName ? `${this.target.folderName}: ${text}` : text;
  }

  private setHover(markdown: string): void {
    const hover = new vscode.MarkdownString(markdown);
    hover.isTrusted = { enabledCommands: HOVER_COMMANDS };
    this.item.tooltip = hover;
  }
}
