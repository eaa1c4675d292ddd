import { homedir } from "node:os";
import type * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient } from "vscode-languageclient/node";
import { SECTION, serverSettings } from "./settings";

/** The language client for one run of the server. It neither restarts it nor raises pop-ups about it. */
export class Client extends LanguageClient {
  constructor(program: string, log: vscode.LogOutputChannel, onClosed: () => void) {
    // By default the server would run in the workspace, whose files could shadow a wrapper script's imports.
    const server = { command: program, args: ["serve"], options: { cwd: homedir() } };
    super(SECTION, "ctx-sidecar", server, {
      outputChannel: log,
      initializationOptions: serverSettings,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          onClosed();
          return { action: CloseAction.DoNotRestart, handled: true, message: "The server has ended." };
        },
      },
    });
  }

  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}
