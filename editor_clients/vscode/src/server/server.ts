import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { DidChangeConfigurationNotification, WorkDoneProgress } from "vscode-languageclient/node";
import { messageOf } from "../errors";
import type { DidChange, Methods } from "../protocol";
import { Client } from "./client";
import type { Connection, RequestOptions, ServerState } from "./connection";
import { Crashes } from "./crashes";
import { Heartbeat } from "./heartbeat";
import { candidates, isProgram } from "./locate";
import { SECTION, serverPath, serverSettings } from "./settings";

const SEARCH_INTERVAL_MS = 2000;

/** Finds the server, keeps it running and carries requests to it. */
export class Server implements Connection {
  state: ServerState = "starting";

  private readonly stateChanged = new vscode.EventEmitter<void>();
  private readonly changed = new vscode.EventEmitter<DidChange>();
  private readonly silenceChanged = new vscode.EventEmitter<void>();
  readonly onSilence = this.silenceChanged.event;
  readonly onState = this.stateChanged.event;
  readonly onChange = this.changed.event;

  private client?: Client;
  private heartbeat?: Heartbeat;
  private readonly crashes = new Crashes();
  private restartTimer?: NodeJS.Timeout;

  constructor(private readonly log: vscode.LogOutputChannel) {}

  get isSilent(): boolean {
    return this.heartbeat?.isSilent ?? false;
  }

  /** Starts the server, in place of any that is running. */
  async start(): Promise<void> {
    this.crashes.forget();
    this.setState("starting");
    await Promise.all([this.stop(), this.launch()]);
  }

  async stop(): Promise<void> {
    clearTimeout(this.restartTimer);
    this.heartbeat?.stop();
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.log.debug(`Stopping the server: ${messageOf(error)}`));
  }

  /** Waits for a server that is on its way up, and fails if there is none. */
  async request<M extends keyof Methods>(
    method: M,
    params: Methods[M][0],
    { cancellation, onProgress }: RequestOptions = {},
  ): Promise<Methods[M][1]> {
    const client = await this.runningClient();
    const workDoneToken = onProgress && randomUUID();
    const progress = workDoneToken
      ? client.onProgress(WorkDoneProgress.type, workDoneToken, ({ message }) => {
          if (message) onProgress(message);
        })
      : undefined;
    const sent = { ...params, workDoneToken };
    try {
      return await (cancellation
        ? client.sendRequest(method, sent, cancellation)
        : client.sendRequest(method, sent));
    } finally {
      progress?.dispose();
    }
  }

  /** Waits for a server that is on its way up. */
  isUp(): Promise<boolean> {
    return this.runningClient().then(Boolean, () => false);
  }

  /** The kernels that `context/setup` accepts. */
  async setupKernels(): Promise<string[]> {
    const { initializeResult } = await this.runningClient();
    const kernels = initializeResult?.capabilities.experimental?.[SECTION]?.setupKernels;
    if (!kernels) throw new Error("The ctx-sidecar server is older than this extension. Update it.");
    return kernels;
  }

  async sendSettings(): Promise<void> {
    if (this.state !== "running") return;
    const settings = { [SECTION]: serverSettings() };
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  private async launch(): Promise<void> {
    const places = this.places();
    const program = places.find(isProgram);
    if (!program) {
      this.log.error(`The server was not found. Tried: ${places.join(", ") || "nothing"}`);
      this.awaitInstall();
      return this.setState("missing");
    }
    this.log.info(`Starting ${program}`);

    const client: Client = new Client(program, this.log, () => this.lost(client));
    this.client = client;
    client.onNotification("context/didChange", (change: DidChange) => {
      if (client === this.client) this.changed.fire(change);
    });
    const settingsAtStart = JSON.stringify(serverSettings());
    try {
      await client.start();
    } catch (error) {
      this.log.error(`The server did not start: ${messageOf(error)}`);
      return this.lost(client);
    }
    if (client !== this.client) return;
    this.setState("running");
    if (JSON.stringify(serverSettings()) !== settingsAtStart) await this.sendSettings();
  }

  private awaitInstall(): void {
    this.restartTimer = setTimeout(
      () => (this.places().some(isProgram) ? void this.start() : this.awaitInstall()),
      SEARCH_INTERVAL_MS,
    );
  }

  private places(): string[] {
    const workspace = vscode.workspace.isTrusted
      ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath
      : undefined;
    return candidates(serverPath(), { home: homedir(), env: process.env, workspace });
  }

  private lost(client: Client): void {
    if (client !== this.client) return;
    this.client = undefined;
    const delay = this.crashes.add(Date.now());
    if (delay !== undefined) this.restartTimer = setTimeout(() => void this.launch(), delay);
    this.setState(delay === undefined ? "failed" : "restarting");
  }

  private async runningClient(): Promise<Client> {
    while (this.state === "starting" || this.state === "restarting") {
      await new Promise<void>((resolve) => {
        const listener = this.onState(() => {
          listener.dispose();
          resolve();
        });
      });
    }
    if (!this.client) throw new Error("The ctx-sidecar server is not running.");
    return this.client;
  }

  private setState(state: ServerState): void {
    this.state = state;
    this.heartbeat?.stop();
    const ping = () => this.request("context/ping", {});
    this.heartbeat = state === "running" ? new Heartbeat(ping, () => this.silenceChanged.fire()) : undefined;
    this.stateChanged.fire();
  }
}
