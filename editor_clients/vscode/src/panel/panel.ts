import type { Connection } from "ctx-sidecar-client";
import { exactSession } from "ctx-sidecar-client";
import type { PartRef, SessionRef } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";
import { Command } from "../commands";
import { showFailure } from "../failure";
import { PanelFeed } from "./feed";
import type { Action, Bookmark, Counted, Update, View } from "./messages";
import { page } from "./page";
import { openFile, openPart } from "./parts";

const VIEW_TYPE = "ctxSidecar.panel";

/** The window's one breakdown panel. It exists, and asks the server for anything, only while it is open. */
export class BreakdownPanel {
  private tab?: vscode.WebviewPanel;
  private feed?: PanelFeed;
  private sent?: Counted;
  private readonly serializer = vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
    deserializeWebviewPanel: async (tab, state?: { bookmark?: Bookmark }) =>
      this.revive(tab, state?.bookmark),
  });

  constructor(
    private readonly connection: Connection,
    private readonly assets: vscode.Uri,
  ) {}

  /** The agent that it is about, if it is open. */
  get kernel(): string | undefined {
    return this.feed?.view.session.kernel;
  }

  open(session: SessionRef): void {
    if (this.tab) {
      this.tab.reveal();
    } else {
      const column = vscode.window.activeTextEditor ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
      const options = { retainContextWhenHidden: true }; // so that it is there at once, focus and all
      this.adopt(vscode.window.createWebviewPanel(VIEW_TYPE, "Context", column, options));
    }
    this.switchTo(session);
  }

  /** Shows another session, if the panel is open. */
  switchTo(session: SessionRef): void {
    if (this.feed && isSameRef(session, this.feed.view.session)) this.feed.moveOn();
    else this.follow({ session });
  }

  refresh(): void {
    this.feed?.refresh();
  }

  /** The tab is left open, for VS Code to bring back after a reload. */
  dispose(): void {
    this.serializer.dispose();
    this.feed?.dispose();
  }

  private revive(tab: vscode.WebviewPanel, bookmark?: Bookmark): void {
    // VS Code revives a tab only when it comes into view, and by then the user may have opened another.
    if (this.tab || !bookmark) {
      tab.dispose();
      this.tab?.reveal();
      return;
    }
    this.adopt(tab);
    this.follow(bookmark);
  }

  private adopt(tab: vscode.WebviewPanel): void {
    this.tab = tab;
    tab.iconPath = vscode.Uri.joinPath(this.assets, "..", "media", "tab.svg");
    tab.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [this.assets] };
    tab.webview.html = page(tab.webview, this.assets);
    tab.webview.onDidReceiveMessage((action: Action) => this.act(action));
    tab.onDidChangeViewState(() => this.feed?.setVisible(tab.visible));
    tab.onDidDispose(() => {
      this.feed?.dispose();
      this.feed = this.tab = undefined;
    });
  }

  private follow(start: Partial<Bookmark> & { session: SessionRef }): void {
    if (!this.tab) return;
    this.feed?.dispose();
    this.feed = new PanelFeed(this.connection, start, (view) => this.post(view));
    this.feed.setVisible(this.tab.visible);
    this.post(this.feed.view);
  }

  private post(view: View): void {
    const update: Update =
      view.counted === this.sent ? { ...view, counted: undefined, keepsCount: true } : view;
    this.sent = view.counted;
    void this.tab?.webview.postMessage(update);
  }

  private act(action: Action): unknown {
    switch (action.type) {
      case "ready":
        this.sent = undefined;
        return this.feed && this.post(this.feed.view);
      case "query":
        return this.feed?.ask(action.change);
      case "moveOn":
        return this.feed?.moveOn();
      case "openPart":
        return this.showPart(action.part, action.label);
      case "openFile":
        return openFile(action.path, this.otherColumn()).catch((error) =>
          showFailure("The file could not be opened.", error),
        );
      case "setUp":
        return vscode.commands.executeCommand(Command.setUp, action.kernel);
      case "pickSession":
      case "showOverview":
        return vscode.commands.executeCommand(Command[action.type]);
    }
  }

  private async showPart(part: PartRef, label: string): Promise<void> {
    const identity = this.sent?.panel.identity;
    if (!this.feed || !identity) return;
    try {
      await openPart(exactSession(this.feed.shown, identity), part, label, this.otherColumn());
    } catch (error) {
      await showFailure("The part could not be opened.", error);
    }
  }

  private otherColumn(): vscode.ViewColumn {
    const { One, Two } = vscode.ViewColumn;
    return this.tab?.viewColumn === One ? Two : One;
  }
}

function isSameRef(a: SessionRef, b: SessionRef): boolean {
  return a.kernel === b.kernel && a.id === b.id && a.path === b.path && a.cwd === b.cwd;
}
