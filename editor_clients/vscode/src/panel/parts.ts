import type { Connection } from "ctx-sidecar-client";
import type { PartRef, SessionRef } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";

const SCHEME = "ctx-sidecar";

/** Serves parts' text as virtual documents, which are read-only and never written to disk. */
export function providePartText(connection: Connection): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri, cancellation) {
      const { text } = await connection.request("context/partText", JSON.parse(uri.query), { cancellation });
      return text;
    },
  });
}

export async function openPart(
  session: SessionRef,
  part: PartRef,
  label: string,
  viewColumn: vscode.ViewColumn,
): Promise<void> {
  // The path only names the tab. A slash would cut the name short there, so a look-alike stands in for it.
  const path = `/${label.replace(/[/\\]/g, "\u2215")}`;
  const uri = vscode.Uri.from({ scheme: SCHEME, path, query: JSON.stringify({ session, ...part }) });
  const document = await vscode.workspace.openTextDocument(uri);
  // A part named after a file is not that file, so no language's tools should check it.
  const plain = await vscode.languages.setTextDocumentLanguage(document, "plaintext");
  await vscode.window.showTextDocument(plain, { viewColumn, preview: true, preserveFocus: true });
}

/** Opens the file that a part came from, as it is now. */
export async function openFile(path: string, viewColumn: vscode.ViewColumn): Promise<void> {
  const uri = vscode.Uri.file(path);
  const found = await vscode.workspace.fs.stat(uri).then(
    ({ type }) => type & vscode.FileType.File,
    () => false,
  );
  if (!found) throw new Error(`There is no file at ${path}.`);
  await vscode.commands.executeCommand("vscode.open", uri, {
    viewColumn,
    preview: true,
    preserveFocus: true,
  });
}
