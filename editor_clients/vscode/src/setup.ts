import * as vscode from "vscode";
import { messageOf } from "./errors";
import type { Connection } from "./server/connection";

/** Runs the server's setup for a kernel, after showing what it would change. */
export async function setUp(connection: Connection, kernel: string): Promise<void> {
  try {
    const { changes } = await connection.request("context/setup", { kernel, dryRun: true });
    if (changes.length === 0) {
      void vscode.window.showInformationMessage("Capture is already set up. Restart the agent to load it.");
      return;
    }
    const detail = changes.map(({ path, summary }) => `${path}\n${summary}`).join("\n\n");
    if (
      !(await vscode.window.showInformationMessage(
        `Set up capture for ${kernel}?`,
        { modal: true, detail },
        "Set Up",
      ))
    )
      return;
    await connection.request("context/setup", { kernel });
    void vscode.window.showInformationMessage("Capture is set up. It begins when the agent next starts.");
  } catch (error) {
    await vscode.window.showErrorMessage("Capture was not set up.", {
      modal: true,
      detail: messageOf(error),
    });
  }
}
