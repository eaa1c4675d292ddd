import type { SidecarClient } from "ctx-sidecar-client";
import type { RecordParams, SessionRef } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";
import type { Api } from "./api";
import { Command } from "./commands";
import { showFailure } from "./failure";
import { OverviewDocuments } from "./overview";
import { BreakdownPanel } from "./panel/panel";
import { providePartText } from "./panel/parts";
import { Alerts } from "./server/alerts";
import { createClient } from "./server/server";
import { SECTION, SERVER_PATH, serverSettings } from "./server/settings";
import { pickSession } from "./sessions/picker";
import { Selection } from "./sessions/selection";
import { Setup } from "./setup";
import { StatusItems } from "./status/items";

let running: SidecarClient | undefined;

export function activate(context: vscode.ExtensionContext): Api {
  const log = vscode.window.createOutputChannel("ctx-sidecar", { log: true });
  const server = createClient(log);
  const alerts = new Alerts(server);
  const selection = new Selection(server, context.workspaceState);
  const items = new StatusItems(server, selection);
  const panel = new BreakdownPanel(server, vscode.Uri.joinPath(context.extensionUri, "dist"));
  const overviews = new OverviewDocuments(server);
  const setup = new Setup(server);

  /** For a command that can do nothing without the server: the alert says why, and what to do. */
  async function hasServer(): Promise<boolean> {
    if (await server.isUp()) return true;
    alerts.update();
    return false;
  }

  const commands = {
    async [Command.openPanel](given?: SessionRef) {
      if (!given && selection.targets.length === 0) await vscode.commands.executeCommand(Command.pickSession);
      const session = given ?? (await items.pick())?.session;
      if (session) panel.open(session);
    },
    async [Command.pickSession]() {
      if (!(await hasServer())) return;
      const choice = await pickSession(server, selection.pinned).catch((error) =>
        showFailure("The sessions could not be listed.", error),
      );
      if (!choice) return;
      await selection.pin(choice.session);
      const { targets } = selection;
      const target = targets.find(({ session }) => session.kernel === panel.kernel) ?? targets[0];
      if (target) panel.switchTo(target.session);
    },
    async [Command.showOverview]() {
      if (!(await hasServer())) return;
      const folders = vscode.workspace.workspaceFolders ?? [];
      const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
      if (folder || folders.length === 0) await overviews.show(folder);
    },
    async [Command.showMachineOverview]() {
      if (await hasServer()) await overviews.show();
    },
    async [Command.setUp](given?: string) {
      if (!(await hasServer())) return;
      await setup.run(given ? [given] : selection.targets.flatMap(({ session }) => session.kernel ?? []));
      panel.refresh();
    },
    // The server's own command, which key bindings may name.
    "ctx-sidecar.showBreakdown": () => vscode.commands.executeCommand(Command.openPanel),
    [Command.restartServer]: () => server.start(),
    [Command.showLog]: () => log.show(),
  };

  context.subscriptions.push(
    panel,
    items,
    selection,
    overviews,
    alerts,
    log,
    providePartText(server),
    ...Object.entries(commands).map(([id, run]) => vscode.commands.registerCommand(id, run)),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (!event.affectsConfiguration(SECTION)) return;
      await server.configure(serverSettings()).catch(() => {}); // The next server starts with them.
      if (event.affectsConfiguration(SERVER_PATH)) await server.start();
      else panel.refresh();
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
