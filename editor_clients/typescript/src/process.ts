import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { createMessageConnection, type MessageConnection, ProgressType } from "vscode-jsonrpc/node";
import type { RequestOptions } from "./connection";
import type { DidChange } from "./protocol";

const SECTION = "ctxSidecar";
const PROGRESS = new ProgressType<{ kind: "begin" | "report" | "end"; title?: string; message?: string }>();
const LEAVING_MS = 2000;

/** Something slow that the server does by itself, such as counting a long context. */
export interface Work {
  report(message: string): void;
  end(): void;
}

export interface ProcessOptions {
  /** The folder of a query that names none. By default this process's own. */
  workspace?: string;
  /** The user's language, such as "zh-CN". */
  locale?: string;
  /** By default this process's own. */
  env?: Record<string, string | undefined>;
  /** Takes the server's log, and ours. */
  log?(line: string): void;
  /** Begins to show progress that no request asked for. */
  onWork?(title: string): Work;
}

/** One run of the server. */
export class ServerProcess {
  /** Settles once it has gone, for whatever reason. */
  readonly ended: Promise<void>;
  setupKernels?: string[];

  private readonly child: ChildProcessWithoutNullStreams;
  private readonly rpc: MessageConnection;

  constructor(
    [program = "", ...words]: string[],
    private readonly options: ProcessOptions,
    onChange: (change: DidChange) => void,
  ) {
    const log = (line: string) => options.log?.(line);
    // Not in the workspace, whose files could shadow a wrapper script's imports.
    this.child = spawn(program, [...words, "serve"], { cwd: homedir(), env: options.env, windowsHide: true });
    this.rpc = createMessageConnection(this.child.stdout, this.child.stdin);
    this.ended = new Promise<void>((resolve) => {
      this.child.on("exit", () => resolve());
      this.child.on("error", (error) => resolve(log(error.message)));
    }).then(() => this.rpc.dispose()); // which rejects the requests that still wait
    createInterface({ input: this.child.stderr }).on("line", log);
    this.rpc.onNotification("context/didChange", onChange);
    this.rpc.onRequest("window/workDoneProgress/create", ({ token }) => this.showWork(token));
    this.rpc.listen();
  }

  async initialize(settings: object): Promise<void> {
    const { workspace = process.cwd(), locale, onWork } = this.options;
    const { capabilities } = await this.request<{
      capabilities: { experimental?: { [SECTION]?: { setupKernels?: string[] } } };
    }>("initialize", {
      processId: process.pid,
      rootUri: pathToFileURL(workspace).href,
      locale,
      capabilities: { window: { workDoneProgress: Boolean(onWork) } },
      initializationOptions: settings,
    });
    this.setupKernels = capabilities.experimental?.[SECTION]?.setupKernels;
    await this.rpc.sendNotification("initialized", {});
  }

  configure(settings: object): Promise<void> {
    return this.rpc.sendNotification("workspace/didChangeConfiguration", {
      settings: { [SECTION]: settings },
    });
  }

  async request<Result>(
    method: string,
    params: object,
    { cancellation, onProgress }: RequestOptions = {},
  ): Promise<Result> {
    const workDoneToken = onProgress && randomUUID();
    const progress = workDoneToken
      ? this.rpc.onProgress(PROGRESS, workDoneToken, ({ message }) => void (message && onProgress(message)))
      : undefined;
    try {
      return await this.rpc.sendRequest(
        method,
        { ...params, workDoneToken },
        ...(cancellation ? [cancellation] : []),
      );
    } finally {
      progress?.dispose();
    }
  }

  async stop(): Promise<void> {
    const impatience = setTimeout(() => this.child.kill("SIGKILL"), LEAVING_MS);
    try {
      await this.rpc.sendRequest("shutdown");
      await this.rpc.sendNotification("exit");
    } catch {
      this.child.kill("SIGKILL");
    }
    await this.ended;
    clearTimeout(impatience);
  }

  private showWork(token: string): void {
    let work: Work | undefined;
    const end = () => {
      listener.dispose();
      disposal.dispose();
      work?.end();
    };
    const disposal = this.rpc.onDispose(end);
    const listener = this.rpc.onProgress(PROGRESS, token, ({ kind, title, message }) => {
      if (kind === "begin") work = this.options.onWork?.(title ?? "");
      if (message) work?.report(message);
      if (kind === "end") end();
    });
  }
}
