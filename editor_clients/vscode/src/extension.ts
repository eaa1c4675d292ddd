import * as vscode from "vscode";
import type { Api } from "./api";
import { Command } from "./commands";
import { escapeIcons } from "./escape";
import { BreakdownPanel } from "./panel/panel";
import { providePartText } from "./panel/parts";
import type { RecordParams, SessionRef } from "./protocol";
import { alertOnFailure } from "./server/alerts";
import { Server } from "./server/server";
import { SECTION, SERVER_PATH } from "./server/settings";
import { pickSession } from "./sessions/picker";
import { Selection } from "./sessions/selection";
import type { Target } from "./sessions/targets";
import { setUp } from "./setup";
import { StatusItems } from "./status/items";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): Api {
  const log = vscode.window.createOutputChannel("ctx-sidecar", { log: true });
  const server = new Server(log);
  const selection = new Selection(server, context.workspaceState);
  const items = new StatusItems(server, selection);
  const panel = new BreakdownPanel(server, vscode.Uri.joinPath(context.extensionUri, "dist"));

  const commands = {
    async [Command.openPanel](given?: SessionRef) {
      if (!given && selection.targets.length === 0) await vscode.commands.executeCommand(Command.pickSession);
      const session = given ?? (await pickTarget(selection.targets))?.session;
      if (session) panel.open(session);
    },
    async [Command.pickSession]() {
      const choice = await pickSession(server, selection.pinned);
      if (!choice) return;
      await selection.pin(choice.session);
      const [first] = selection.targets;
      if (first) panel.switchTo(first.session);
    },
    async [Command.setUp](given?: string) {
      const kernel =
        given ??
        (await pickTarget(selection.targets))?.session.kernel ??
        (await vscode.window.showInputBox({ prompt: "Which agent? For example: pi, omp, claude-code" }));
      if (kernel) await setUp(server, kernel);
      panel.refresh();
    },
    [Command.restartServer]: () => server.start(),
    [Command.showLog]: () => log.show(),
  };

  context.subscriptions.push(
    panel,
    items,
    selection,
    log,
    alertOnFailure(server),
    providePartText(server),
    ...Object.entries(commands).map(([id, run]) => vscode.commands.registerCommand(id, run)),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration(SERVER_PATH)) return server.start();
      if (!event.affectsConfiguration(SECTION)) return;
      await server.sendSettings();
      panel.refresh();
    }),
  );
  running = server;
  void server.start();

  return {
    version: 1,
    bindSession: (session) => selection.bind(session),
    async record(records) {
      await server.request("context/record", { records } as RecordParams); // The server checks them.
      items.retry();
    },
  };
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** The only target, or the one that the user chooses. */
async function pickTarget(targets: Target[]): Promise<Target | undefined> {
  if (targets.length < 2) return targets[0];
  const items = targets.map((target) => ({
    label: escapeIcons(target.session.kernel ?? target.session.id ?? target.session.path ?? ""),
    description: escapeIcons(target.folderName ?? ""),
    target,
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder: "Which agent?" }))?.target;
}
