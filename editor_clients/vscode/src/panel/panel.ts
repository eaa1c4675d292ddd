import * as vscode from "vscode";
import { Command } from "../commands";
import { messageOf } from "../errors";
import type { PartRef, SessionRef } from "../protocol";
import type { Connection } from "../server/connection";
import { exactSession } from "../sessions/identity";
import { PanelFeed } from "./feed";
import type { Action } from "./messages";
import { page } from "./page";
import { openPart } from "./parts";

/** The window's one breakdown panel. It exists, and asks the server for anything, only while it is open. */
export class BreakdownPanel {
  private tab?: vscode.WebviewPanel;
  private feed?: PanelFeed;

  constructor(
    private readonly connection: Connection,
    private readonly assets: vscode.Uri,
  ) {}

  open(session: SessionRef): void {
    if (this.tab) this.tab.reveal();
    else this.tab = this.createTab();
    this.switchTo(session);
  }

  /** Shows another session, if the panel is open. */
  switchTo(session: SessionRef): void {
    const { tab } = this;
    if (!tab || JSON.stringify(session) === JSON.stringify(this.feed?.session)) return;
    this.feed?.dispose();
    this.feed = new PanelFeed(this.connection, session, (view) => void tab.webview.postMessage(view));
    this.feed.setVisible(tab.visible);
    void tab.webview.postMessage(this.feed.view);
  }

  refresh(): void {
    this.feed?.refresh();
  }

  dispose(): void {
    this.tab?.dispose();
  }

  private createTab(): vscode.WebviewPanel {
    const column = vscode.window.activeTextEditor ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
    const tab = vscode.window.createWebviewPanel("ctxSidecar.panel", "Context", column, {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [this.assets],
      retainContextWhenHidden: true, // keeps the reader's folds, focus and scroll position
    });
    tab.iconPath = vscode.Uri.joinPath(this.assets, "..", "media", "tab.svg");
    tab.webview.html = page(tab.webview, this.assets);
    tab.webview.onDidReceiveMessage((action: Action) => this.act(action));
    tab.onDidChangeViewState(() => this.feed?.setVisible(tab.visible));
    tab.onDidDispose(() => {
      this.feed?.dispose();
      this.feed = this.tab = undefined;
    });
    return tab;
  }

  private act(action: Action): unknown {
    switch (action.type) {
      case "ready":
        return this.tab?.webview.postMessage(this.feed?.view);
      case "query":
        return this.feed?.ask(action.change);
      case "openPart":
        return this.showPart(action.part, action.label);
      case "setUp":
        return vscode.commands.executeCommand(Command.setUp, action.kernel);
      case "pickSession":
        return vscode.commands.executeCommand(Command.pickSession);
    }
  }

  private async showPart(part: PartRef, label: string): Promise<void> {
    const identity = this.feed?.view.panel?.identity;
    if (!this.feed || !identity) return;
    const { One, Two } = vscode.ViewColumn;
    try {
      await openPart(
        exactSession(this.feed.session, identity),
        part,
        label,
        this.tab?.viewColumn === One ? Two : One,
      );
    } catch (error) {
      // A dialog draws plain text, where a notification would read links in the part's name.
      await vscode.window.showErrorMessage("The part could not be opened.", {
        modal: true,
        detail: messageOf(error),
      });
    }
  }
}
