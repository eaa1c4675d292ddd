import type { Connection } from "./connection";
import type { SessionRef, SourceHint } from "./protocol";

/** What the reporter reads of the `data` that oh-my-pi answers `get_state` with. */
export interface OmpState {
  sessionId: string;
  sessionFile?: string;
  model?: { id: string; provider: string; contextWindow?: number | null };
  systemPrompt?: string[];
  dumpTools?: object[];
}

interface Frame {
  type?: string;
  command?: string;
  success?: boolean;
  data?: { toolNames?: string[] };
}

/** The commands after which the session, the model, the prompt or the tools may be others. */
const CHANGING = new Set([
  ...["new_session", "switch_session", "branch", "handoff", "compact", "set_model", "cycle_model"],
  ...["set_host_tools", "set_host_uri_schemes"],
]);

/** Tells the server what an oh-my-pi in RPC mode knows, and its transcript leaves out. */
export class OmpReporter {
  /** The session that was last reported. */
  session?: SessionRef;

  private hostTools = "";
  private lastReport: Promise<unknown> = Promise.resolve();

  /** `cwd` is the folder that the kernel runs in. `sources` names what the host has put into the prompt. */
  constructor(
    private readonly connection: Connection,
    private readonly kernel: { cwd: string; getState(): Promise<OmpState>; sources?(): SourceHint[] },
  ) {}

  /** Takes each message that the kernel writes, and reports after those that may have changed something. */
  async heard(message: object): Promise<void> {
    const { type, command = "", success, data } = message as Frame;
    if (type === "response" && success && command === "set_host_tools") {
      // In a session that it has switched to, oh-my-pi shows this neither in its state nor in its transcript.
      const [before, now] = [this.hostTools, [...(data?.toolNames ?? [])].sort().join("\n")];
      this.hostTools = now;
      await this.enqueue(before === now ? [] : ["configChange"]);
    } else if (type === "agent_end" || (type === "response" && success && CHANGING.has(command))) {
      await this.enqueue([]);
    }
  }

  /** Await it before each prompt: what is reported explains only the requests that come after it. */
  report(): Promise<SessionRef> {
    return this.enqueue([]);
  }

  /** One at a time, so that an older state is never recorded over a newer one. */
  private enqueue(changed: string[]): Promise<SessionRef> {
    const report = this.lastReport.then(() => this.record(changed));
    this.lastReport = report.catch(() => {});
    return report;
  }

  private async record(changed: string[]): Promise<SessionRef> {
    const { sessionId, sessionFile, model, systemPrompt, dumpTools } = await this.kernel.getState();
    const about = { v: 1, kernel: "omp", sessionId, at: new Date().toISOString() } as const;
    await this.connection.request("context/record", {
      records: [
        {
          ...about,
          type: "state",
          cwd: this.kernel.cwd,
          transcript: sessionFile,
          model: model?.id,
          provider: model?.provider,
          size: model?.contextWindow ?? undefined,
          opened: sessionId !== this.session?.id,
          changed,
        },
        { ...about, type: "snapshot", systemPrompt, tools: dumpTools, sources: this.kernel.sources?.() },
      ],
    });
    this.session = { kernel: "omp", id: sessionId };
    return this.session;
  }
}
