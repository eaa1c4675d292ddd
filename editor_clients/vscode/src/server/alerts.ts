import * as vscode from "vscode";
import { Command } from "../commands";
import { ABSENCE } from "./absence";
import type { Connection } from "./connection";
import { SERVER_PATH, serverPath } from "./settings";

/** Raises one message when the server is missing or has been given up on. A single crash raises none. */
export function alertOnFailure(connection: Connection): vscode.Disposable {
  return connection.onState(() => {
    if (connection.state === "missing") {
      const wrongSetting = `The setting ${SERVER_PATH} does not name a program. Correct it or clear it.`;
      void offer(serverPath() ? wrongSetting : ABSENCE.missing.detail, {
        "Try Again": [Command.restartServer],
        "Set Path": ["workbench.action.openSettings", SERVER_PATH],
      });
    } else if (connection.state === "failed") {
      void offer(ABSENCE.failed.detail, { "Show Log": [Command.showLog], Restart: [Command.restartServer] });
    }
  });
}

async function offer(message: string, actions: Record<string, [string, ...unknown[]]>): Promise<void> {
  const choice = await vscode.window.showErrorMessage(message, ...Object.keys(actions));
  const action = choice && actions[choice];
  if (action) await vscode.commands.executeCommand(...action);
}
