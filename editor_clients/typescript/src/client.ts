import { Emitter } from "vscode-jsonrpc/node";
import { Calls } from "./calls";
import type { Connection, RequestOptions, ServerState } from "./connection";
import { Crashes } from "./crashes";
import { messageOf } from "./errors";
import { Heartbeat } from "./heartbeat";
import { findServer } from "./locate";
import { type ProcessOptions, ServerProcess } from "./process";
import type { DidChange, Methods, SessionRef, Usage } from "./protocol";
import { Watch, type WatchOptions } from "./watch";

const SEARCH_INTERVAL_MS = 2000;
const WHY_NOT: Partial<Record<ServerState, string>> = {
  missing: "The ctx-sidecar server was not found.",
  failed: "The ctx-sidecar server keeps ending. Its log may say why.",
};

export interface ClientOptions extends ProcessOptions {
  /** What to run, without `serve`. A function is asked at each start, and gives nothing while there is no server. */
  command?: string[] | (() => string[] | undefined);
  /** The keys of docs/settings.md. They override the user's file. */
  settings?: Record<string, unknown>;
}

/** Keeps the server running, and carries requests to it. */
export class SidecarClient extends Calls implements Connection {
  state: ServerState = "stopped";

  private readonly stateChanged = new Emitter<void>();
  private readonly changed = new Emitter<DidChange>();
  private readonly silenceChanged = new Emitter<void>();
  readonly onState = this.stateChanged.event;
  readonly onChange = this.changed.event;
  readonly onSilence = this.silenceChanged.event;

  private settings: object;
  private server?: ServerProcess;
  private heartbeat?: Heartbeat;
  private readonly crashes = new Crashes();
  private timer?: NodeJS.Timeout;

  constructor(private readonly options: ClientOptions = {}) {
    super();
    this.settings = options.settings ?? {};
  }

  get isSilent(): boolean {
    return this.heartbeat?.isSilent ?? false;
  }

  /** Starts the server, in place of any that is running. It does not fail: `state` says what came of it. */
  async start(): Promise<void> {
    this.crashes.forget();
    await Promise.all([this.letGo("starting"), this.launch()]);
  }

  stop(): Promise<void> {
    return this.letGo("stopped");
  }

  /** Replaces the settings, for this run of the server and for later ones. */
  async configure(settings: Record<string, unknown>): Promise<void> {
    this.settings = settings;
    if (this.state === "running") await this.server?.configure(settings);
  }

  /** Waits for a server that is on its way up, and fails if there is none. */
  async request<M extends keyof Methods>(
    method: M,
    params: Methods[M][0],
    options?: RequestOptions,
  ): Promise<Methods[M][1]> {
    return (await this.running()).request(method, params, options);
  }

  /** Follows a session, or by default the workspace's. `onUpdate` is given nothing while there is no figure. */
  watch(session: SessionRef, onUpdate: (usage?: Usage) => void, options?: WatchOptions): Watch {
    return new Watch(this, session, onUpdate, options);
  }

  /** Waits for a server that is on its way up. */
  isUp(): Promise<boolean> {
    return this.running().then(Boolean, () => false);
  }

  /** The kernels that `setup` accepts. */
  async setupKernels(): Promise<string[]> {
    const { setupKernels } = await this.running();
    if (!setupKernels) throw new Error("The ctx-sidecar server is older than its client. Update it.");
    return setupKernels;
  }

  private async launch(): Promise<void> {
    const command = this.command();
    if (!command) {
      this.awaitInstall();
      return this.setState("missing");
    }
    this.options.log?.(`Starting ${command.join(" ")}`);
    const { settings } = this;
    let server: ServerProcess | undefined;
    try {
      server = new ServerProcess(command, this.options, (change) => {
        if (server === this.server) this.changed.fire(change);
      });
      this.server = server;
      void server.ended.then(() => this.lost(server));
      await server.initialize(settings);
      if (settings !== this.settings) await server.configure(this.settings);
    } catch (error) {
      this.options.log?.(`The server did not start: ${messageOf(error)}`);
      void server?.stop();
      return this.lost(server);
    }
    if (server === this.server) this.setState("running");
  }

  private command(): string[] | undefined {
    const { command, env } = this.options;
    if (command) return Array.isArray(command) ? command : command();
    const { program } = findServer("", { env });
    return program ? [program] : undefined;
  }

  private awaitInstall(): void {
    this.timer = setTimeout(
      () => (this.command() ? void this.start() : this.awaitInstall()),
      SEARCH_INTERVAL_MS,
    );
    this.timer.unref();
  }

  private async letGo(state: ServerState): Promise<void> {
    clearTimeout(this.timer);
    const { server } = this;
    this.server = undefined;
    this.setState(state);
    await server?.stop();
  }

  private lost(server: ServerProcess | undefined): void {
    if (server !== this.server) return;
    this.server = undefined;
    const delay = this.crashes.add(Date.now());
    if (delay !== undefined) this.timer = setTimeout(() => void this.launch(), delay);
    this.setState(delay === undefined ? "failed" : "restarting");
  }

  private async running(): Promise<ServerProcess> {
    while (this.state === "starting" || this.state === "restarting") {
      await new Promise<void>((resolve) => {
        const listener = this.onState(() => resolve(listener.dispose()));
      });
    }
    if (!this.server) throw new Error(WHY_NOT[this.state] ?? "The ctx-sidecar server has not been started.");
    return this.server;
  }

  private setState(state: ServerState): void {
    this.state = state;
    this.heartbeat?.stop();
    this.heartbeat =
      state === "running"
        ? new Heartbeat(
            () => this.ping(),
            () => this.silenceChanged.fire(),
          )
        : undefined;
    this.stateChanged.fire();
  }
}
