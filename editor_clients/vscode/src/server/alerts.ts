import { type Connection, isDown } from "ctx-sidecar-client";
import * as vscode from "vscode";
import { Command } from "../commands";
import { commandLink } from "../escape";
import { ABSENCE } from "./absence";
import { SERVER_PATH, serverPath } from "./settings";

/** One message for as long as the server is missing or given up on. A single crash raises none. */
export class Alerts {
  private readonly listener: vscode.Disposable;
  private withdraw?: () => void;

  constructor(private readonly connection: Connection) {
    this.listener = connection.onState(() => this.update());
  }

  /** Raises the message again if it still holds, though the user may have closed it. */
  update(): void {
    this.withdraw?.();
    if (!isDown(this.connection)) return;
    const ended = new Promise<void>((resolve) => {
      this.withdraw = resolve;
    });
    // Of VS Code's notifications, only one that shows progress can be taken back by its extension.
    const options = { location: vscode.ProgressLocation.Notification, cancellable: true };
    void vscode.window.withProgress({ ...options, title: this.message() }, (_, cancellation) =>
      Promise.race([ended, new Promise((resolve) => cancellation.onCancellationRequested(resolve))]),
    );
  }

  dispose(): void {
    this.listener.dispose();
    this.withdraw?.();
  }

  private message(): string {
    if (this.connection.state === "failed") {
      const links = [commandLink("Show log", Command.showLog), commandLink("Restart", Command.restartServer)];
      return `${ABSENCE.failed.detail} ${links.join(" · ")}`;
    }
    const cause = serverPath()
      ? `The setting ${SERVER_PATH} does not name a program. Correct it or clear it.`
      : `${ABSENCE.missing.detail} It starts as soon as it is there.`;
    return `${cause} ${commandLink("Set its path", "workbench.action.openSettings", SERVER_PATH)}`;
  }
}
