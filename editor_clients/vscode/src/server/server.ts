import { homedir } from "node:os";
import { findServer, SidecarClient, type Work } from "ctx-sidecar-client";
import * as vscode from "vscode";
import { escapeIcons } from "../escape";
import { serverPath, serverSettings } from "./settings";

/** A client for the server that the user's settings name. It has yet to be started. */
export function createClient(log: vscode.LogOutputChannel): SidecarClient {
  const folder = () => vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  let lastMiss: string | undefined;

  function command(): string[] | undefined {
    const { program, tried } = findServer(serverPath(), {
      workspace: vscode.workspace.isTrusted ? folder() : undefined,
    });
    const miss = program ? undefined : `The server was not found. Tried: ${tried.join(", ") || "nothing"}`;
    if (miss && miss !== lastMiss) log.error(miss);
    lastMiss = miss;
    return program ? [program] : undefined;
  }

  return new SidecarClient({
    command,
    workspace: folder() ?? homedir(),
    locale: vscode.env.language,
    settings: serverSettings(),
    log: (line) => log.info(line),
    onWork: showWork,
  });
}

function showWork(title: string): Work {
  const item = vscode.window.createStatusBarItem();
  const report = (message: string) => {
    item.text = `$(loading~spin) ${escapeIcons([title, message].filter(Boolean).join(": "))}`;
    item.show();
  };
  report("");
  return { report, end: () => item.dispose() };
}
