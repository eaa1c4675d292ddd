import type { Connection } from "ctx-sidecar-client";
import * as vscode from "vscode";
import { showFailure } from "./failure";

const SCHEME = "ctx-sidecar-overview";
const WIDTH = 110;

/** The overview across sessions, as a read-only document that is made afresh each time it is asked for. */
export class OverviewDocuments implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);

  constructor(private readonly connection: Connection) {}

  /** Without a folder, it covers the whole machine. */
  async show(folder?: vscode.WorkspaceFolder): Promise<void> {
    const path = `/Context overview of ${folder?.name.replace(/[/\\]/g, "\u2215") ?? "all folders"}`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: folder?.uri.fsPath });
    this.changed.fire(uri); // VS Code holds on to a document's text, even after its tab is closed.
    try {
      const document = await vscode.workspace.openTextDocument(uri);
      await vscode.window.showTextDocument(
        await vscode.languages.setTextDocumentLanguage(document, "plaintext"),
      );
    } catch (error) {
      await showFailure("The overview could not be made.", error);
    }
  }

  provideTextDocumentContent(uri: vscode.Uri, cancellation: vscode.CancellationToken): Thenable<string> {
    const options = { location: vscode.ProgressLocation.Window, title: "Reading sessions" };
    return vscode.window.withProgress(options, async (progress) => {
      const { lines } = await this.connection.request(
        "context/overviewText",
        { cwd: uri.query || undefined, width: WIDTH },
        { cancellation, onProgress: (message) => progress.report({ message }) },
      );
      return lines.join("\n");
    });
  }

  dispose(): void {
    this.registration.dispose();
  }
}
