import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** The webview's page. It holds no data: that arrives in messages, and is only ever drawn as text. */
export function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const nonce = randomUUID();
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name));
  const policy = [
    "default-src 'none'",
    `style-src ${webview.cspSource}`,
    `script-src 'nonce-${nonce}'`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Context</title>
    <link rel="stylesheet" href="${asset("webview.css")}">
  </head>
  <body>
    <main></main>
    <script nonce="${nonce}" src="${asset("webview.js")}"></script>
  </body>
</html>`;
}
