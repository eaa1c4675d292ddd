import { exactSession } from "ctx-sidecar-client";
import type { SessionRef, Usage } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";
import { Command } from "../commands";
import { escapeLinks } from "../escape";
import { SECTION } from "../server/settings";
import { Crossings } from "./crossings";

/** The notice that a session has crossed a threshold, for users who have asked for it. */
export class ThresholdNotices {
  private readonly crossings = new Crossings();

  async follow(session: SessionRef, usage: Usage): Promise<void> {
    const { identity, display } = usage;
    if (!this.crossings.isNew(usage) || !identity) return;
    if (!vscode.workspace.getConfiguration(SECTION).get("notifyAtThresholds")) return;
    // Unlike a warning, an information message with a button goes away by itself.
    const message = `Context at the ${display.level} level: ${escapeLinks(display.text)}`;
    if (await vscode.window.showInformationMessage(message, "Show Breakdown")) {
      await vscode.commands.executeCommand(Command.openPanel, exactSession(session, identity));
    }
  }
}
