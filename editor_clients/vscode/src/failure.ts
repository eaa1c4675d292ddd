import { messageOf } from "ctx-sidecar-client";
import * as vscode from "vscode";

/** Says that something the user asked for has failed. A dialog draws plain text, so the cause stays text. */
export async function showFailure(headline: string, error: unknown): Promise<void> {
  await vscode.window.showErrorMessage(headline, { modal: true, detail: messageOf(error) });
}
