// ctx-sidecar capture extension. `ctx-sidecar setup` writes this file, and overwrites any edits.
//
// It runs inside oh-my-pi or pi, and notes what their transcripts leave out: each request as it is
// sent, the window, the live leaf, and changes of prompt or tools. It only watches: its handlers
// return nothing and never throw. The journal's format is in ctx-sidecar's docs/storage.md.

import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { Journal, type Json, storableBody } from "../journal.ts";

const SETUP = { kernel: "", dataFolder: "" };

const IDLE_LOOK_MS = 500;
const RECONNECT_MS = 30_000;
const OPEN_REQUESTS_KEPT = 8;
const DEFAULT_RESERVE = 16_384;

type Model = { id: string; provider: string; api: string; contextWindow?: number };
type Message = { role: string; timestamp: number; stopReason?: string; responseId?: string; usage?: Json };
type Compaction = {
  enabled?: boolean;
  reserveTokens?: number;
  modelOverrides?: Record<string, { reserveTokens?: number }>; // only pi has these
  thresholdTokens?: number; // only oh-my-pi has these two
  thresholdPercent?: number;
};

// The parts of the extension interface that are used here. What is optional, only some kernels have.
export interface Kernel {
  pi?: { settings?: { getGroup(name: "compaction"): Compaction } };
  on(name: string, handler: (event: KernelEvent, ctx: Context) => Promise<void>): void;
  getActiveTools(): string[];
  getAllTools(): { name: string; description?: string; parameters?: unknown }[];
  getPendingNamespaces?(): unknown[];
  getSettings?(): { compaction?: Compaction };
}

export interface KernelEvent {
  payload?: unknown;
  message?: Message;
  reason?: string;
  previousSessionFile?: string;
}

export interface Context {
  mode?: string;
  hasUI: boolean;
  model: Model | undefined;
  modelRegistry: { getAvailable(): Model[] };
  sessionManager: {
    getCwd(): string;
    getSessionId(): string;
    getSessionFile(): string | undefined;
    getLeafId(): string | null;
  };
  isIdle(): boolean;
  getSystemPrompt(): string | string[];
}

export default function capture(kernel: Kernel, setup = SETUP): void {
  // The two kernels may share a folder of extensions, so each may load the other's copy too.
  if (setup.kernel !== nameOf(kernel)) return;
  const dataFolder = process.env.CTX_SIDECAR_HOME || setup.dataFolder;
  const folder = resolve(dataFolder.replace(/^~(?=$|[\\/])/, homedir), "journal");
  let session: Session | undefined;
  let idleTimer: ReturnType<typeof setInterval> | undefined;

  async function attempt(ctx: Context, action: (session: Session) => unknown): Promise<void> {
    try {
      // Whoever runs with --no-session wants no record of the conversation.
      if (!ctx.sessionManager.getSessionFile()) return;
      const id = ctx.sessionManager.getSessionId();
      if (session?.id !== id) session = new Session(id, new Journal(folder, setup.kernel, id), kernel);
      await action(session);
    } catch {
      // A full disk or an odd payload costs a record. It must never cost the agent its turn.
    }
  }

  function on(name: string, action: (session: Session, ctx: Context, event: KernelEvent) => unknown): void {
    kernel.on(name, (event, ctx) => attempt(ctx, (session) => action(session, ctx, event)));
  }

  on("session_start", (session, ctx, { reason }) => {
    // No kernel announces a change of prompt or tools, and oh-my-pi announces none of model either.
    clearInterval(idleTimer);
    if (!isHeadless(ctx)) {
      idleTimer = setInterval(() => attempt(ctx, (session) => session.look(ctx)), IDLE_LOOK_MS).unref();
    }
    if (reason === "reload") session.config.takeOver(session.id);
    session.state(ctx, { opened: ["new", "fork", "resume"].includes(reason ?? "") || undefined });
  });
  on("session_switch", (session, ctx, { reason, previousSessionFile }) => {
    const opened = previousSessionFile !== ctx.sessionManager.getSessionFile() || undefined;
    // oh-my-pi restores a resumed session's model only after this event. The next look finds it.
    const noModel = { ...describe(undefined), compactAt: undefined };
    session.state(ctx, reason === "resume" ? { opened, ...noModel } : { opened });
  });
  on("session_branch", (session, ctx) => session.state(ctx, { opened: true }));
  on("session_tree", (session, ctx) => {
    session.config.followBranch();
    session.state(ctx);
  });
  for (const name of ["agent_end", "session_compact", "model_select"]) {
    on(name, (session, ctx) => session.state(ctx));
  }
  on("turn_start", (session) => session.expectRequest());
  on("before_provider_request", async (session, ctx, { payload }) => {
    // oh-my-pi's events, and with them its leaf, lag a moment behind its requests.
    await new Promise((caughtUp) => setImmediate(caughtUp));
    session.request(ctx, payload as Json);
  });
  on("message_start", (session, _, { message }) => message?.role === "assistant" && session.replyBegins());
  on("message_end", (session, _, { message }) => message?.role === "assistant" && session.reply(message));
  on("session_shutdown", (session, ctx, { reason }) => {
    clearInterval(idleTimer);
    session.abandonRequests();
    if (reason !== "reload") return;
    session.look(ctx);
    session.config.handOver(session.id);
  });
}

/** Only oh-my-pi hands its own exports to an extension, as `pi`. */
function nameOf(kernel: Kernel): string {
  return "pi" in kernel ? "omp" : "pi";
}

type Sent = { at: number; isTurn: boolean; length: number; record: Json & { requestId: string } };

/** Turns one session's events into records. */
class Session {
  readonly id: string;
  readonly config: ConfigWatch;
  readonly #journal: Journal;
  readonly #kernel: Kernel;
  #open: Sent[] = []; // requests that no reply has answered
  #expecting = false; // a turn has started, and its reply has not
  #turn: Sent | undefined; // the request of the turn that started last
  #stated = "";

  constructor(id: string, journal: Journal, kernel: Kernel) {
    this.id = id;
    this.config = new ConfigWatch(kernel);
    this.#journal = journal;
    this.#kernel = kernel;
  }

  state(ctx: Context, news: Json = {}): void {
    const state = { ...stateOf(ctx, this.#kernel), ...news };
    this.#journal.append(state);
    this.#stated = JSON.stringify({ ...state, opened: undefined, changed: undefined });
  }

  look(ctx: Context): void {
    if (!ctx.isIdle()) return;
    if (this.config.hasChanged(ctx)) this.state(ctx, { changed: ["configChange"] });
    else if (JSON.stringify(stateOf(ctx, this.#kernel)) !== this.#stated) this.state(ctx);
  }

  expectRequest(): void {
    this.#expecting = true;
    this.#turn = undefined;
  }

  replyBegins(): void {
    this.#expecting = false;
  }

  request(ctx: Context, body: Json): void {
    const at = Date.now();
    const model = answeringModel(ctx, body);
    const dialect = model && dialectOf(body, model);
    if (!dialect) return;
    const { api, length } = dialect;
    // The hook also sees summaries, cache warming, side questions and advisors, and names none of them.
    // A second request in one turn is a retry, if it carries the same conversation.
    const isDue = this.#expecting && length === (this.#turn?.length ?? length);
    const isTurn = isDue && !forbidsTools(body) && !isAdvisors(body);
    if (this.#journal.isMissing()) this.state(ctx);
    const record = {
      type: "request",
      requestId: randomUUID(),
      api,
      model: model.id,
      size: describe(model).size,
      leafId: ctx.sessionManager.getLeafId() ?? undefined,
      packed: this.#journal.pack.store({ body: storableBody(body) }),
    };
    if (isTurn && this.#turn) this.#end(this.#turn, "failed");
    this.#journal.append({ ...record, purpose: isTurn ? undefined : "side" }, at);
    if (isAdvisors(body)) return;
    const sent = { at, isTurn, length, record };
    this.#open = [...this.#open, sent].slice(-OPEN_REQUESTS_KEPT);
    if (isTurn) {
      this.#turn = sent;
      this.config.noteSent(ctx);
    }
  }

  reply({ timestamp, stopReason, responseId, usage }: Message): void {
    // A reply is stamped just before its request is sent, unless the kernel makes one up on an abort.
    const since = this.#open.filter((sent) => sent.at >= timestamp);
    const sent = since.find((sent) => sent.isTurn) ?? since[0] ?? this.#turn;
    if (!sent || !this.#open.includes(sent)) return;
    for (const older of this.#open.slice(0, this.#open.indexOf(sent))) this.#end(older, "failed");
    if (!sent.isTurn) {
      // It was a turn after all: one without tools, or one whose start a slow extension held back.
      Object.assign(sent, { isTurn: true, record: { ...sent.record, requestId: randomUUID() } });
      this.#journal.append(sent.record, sent.at);
    }
    const outcome = stopReason === "error" ? "failed" : stopReason === "aborted" ? "aborted" : undefined;
    if (outcome !== "failed") {
      const { requestId } = sent.record;
      this.#journal.append({ type: "usage", requestId, responseId: responseId || undefined, usage });
    }
    this.#end(sent, outcome);
  }

  abandonRequests(): void {
    for (const sent of this.#open) this.#end(sent, "aborted");
  }

  #end(sent: Sent, outcome: "failed" | "aborted" | undefined): void {
    if (!this.#open.includes(sent)) return;
    this.#open = this.#open.filter((other) => other !== sent);
    if (outcome && sent.isTurn) {
      this.#journal.append({ type: "end", requestId: sent.record.requestId, outcome });
    }
  }
}

/** The kernel sets its leaf before it writes the entry, so the leaf here is never behind the file. */
function stateOf(ctx: Context, kernel: Kernel): Json {
  const model = isRouter(ctx.model) ? undefined : ctx.model;
  const transcript = resolve(ctx.sessionManager.getSessionFile() ?? "");
  return {
    type: "state",
    cwd: ctx.sessionManager.getCwd(),
    transcript,
    leafId: ctx.sessionManager.getLeafId() ?? undefined,
    ...describe(model),
    compactAt: model && compactAt(kernel, model),
    headless: isHeadless(ctx),
    // A subagent's transcript lies in a folder that is named after its parent's.
    parentId: /\d{3}Z_([^\\/]+)[\\/]/.exec(transcript)?.[1],
  };
}

function describe(model: Model | undefined): Json {
  return {
    model: model?.id,
    provider: model?.provider,
    size: Math.floor(model?.contextWindow ?? 0) || undefined,
  };
}

/** 0 if the kernel does not compact by itself. Undefined if it keeps its settings from extensions. */
function compactAt(kernel: Kernel, { provider, id, contextWindow }: Model): number | undefined {
  const settings = compactionSettings(kernel);
  if (!settings || !contextWindow) return undefined;
  if (settings.enabled === false) return 0;
  const reserve = settings.modelOverrides?.[`${provider}/${id}`]?.reserveTokens ?? settings.reserveTokens;
  const isOmp = nameOf(kernel) === "omp";
  const point = isOmp ? ompThreshold(contextWindow, settings) : contextWindow - (reserve ?? DEFAULT_RESERVE);
  return point >= 1 ? Math.floor(point) : undefined;
}

function compactionSettings(kernel: Kernel): Compaction | undefined {
  try {
    if (kernel.getSettings) return kernel.getSettings().compaction ?? {};
    return kernel.pi?.settings?.getGroup("compaction");
  } catch {
    return undefined; // a program that embeds oh-my-pi need not have set up its global settings
  }
}

function ompThreshold(window: number, settings: Compaction): number {
  const { thresholdTokens = 0, thresholdPercent = 0, reserveTokens } = settings;
  if (thresholdTokens > 0) return Math.min(thresholdTokens, window - 1);
  if (thresholdPercent > 0) return (window * Math.min(thresholdPercent, 99)) / 100;
  const share = Math.floor(window * 0.15);
  const reserve = Math.max(share, reserveTokens ?? DEFAULT_RESERVE);
  const room = reserveTokens === undefined ? window - share : window;
  return window - (reserve < room ? reserve : share);
}

function isHeadless(ctx: Context): boolean {
  return ctx.mode ? ctx.mode === "print" || ctx.mode === "json" : !ctx.hasUI;
}

/** A virtual model of pi's only picks a real one for each request. */
function isRouter(model: Model | undefined): boolean {
  return model?.api === "pi-virtual";
}

function answeringModel(ctx: Context, body: Json): Model | undefined {
  if (!isRouter(ctx.model)) return ctx.model;
  const named = ctx.modelRegistry.getAvailable().filter((model) => model.id === body.model);
  return named.length === 1 ? named[0] : undefined;
}

// Other APIs use the same field names for shapes of their own, so a body alone does not tell.
const READABLE_APIS = /anthropic|openai|openrouter|^google-(generative-ai|gemini-cli|vertex)$/;

/** The body's API and its number of messages. Undefined for an API that ctx-sidecar cannot read. */
function dialectOf(body: Json, model: Model): { api: string; length: number } | undefined {
  if (!READABLE_APIS.test(model.api)) return undefined;
  const { input, messages } = body;
  const { contents } = (body.request ?? body) as Json;
  if (Array.isArray(input)) return { api: "openai-responses", length: input.length };
  if (Array.isArray(contents)) return { api: "gemini", length: contents.length };
  if (!Array.isArray(messages)) return undefined;
  const isAnthropic = model.api.includes("anthropic") || "system" in body;
  return { api: isAnthropic ? "anthropic-messages" : "openai-chat", length: messages.length };
}

/** oh-my-pi's summaries may be written in the background, just as a turn starts. They forbid tools. */
function forbidsTools({ tool_choice: choice }: Json): boolean {
  return ((choice as Json | undefined)?.type ?? choice) === "none";
}

/** oh-my-pi's advisors run beside the conversation. Only they have the tool `advise`. */
function isAdvisors({ tools }: Json): boolean {
  return Array.isArray(tools) && tools.some((tool) => /^_?advise$/.test((tool?.function ?? tool)?.name));
}

type Config = { model?: string; prompt?: string; tools?: string; toolCount: number };

// pi loads this file afresh on /reload, which is also how it takes up new instructions and tools.
const acrossReloads = globalThis as { ctxSidecarHandover?: { sessionId: string; sent?: Config } };

/** Notices when the prompt or tools are no longer those that went out with the last request. */
class ConfigWatch {
  readonly #kernel: Kernel;
  #sent: Config | undefined;
  #idle: Config | undefined; // at the last look
  #reloadedAt = 0;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  noteSent(ctx: Context): void {
    const now = this.#read(ctx);
    // An extension may swap the prompt for one run only. Then the next look learns the lasting one.
    this.#sent = now.prompt === this.#idle?.prompt ? now : { ...now, prompt: undefined };
  }

  /** Another branch brings back its own tools, which is no change to that branch. */
  followBranch(): void {
    this.#sent &&= { ...this.#sent, prompt: undefined, tools: undefined };
  }

  hasChanged(ctx: Context): boolean {
    const [sent, before, now] = [this.#sent, this.#idle, this.#read(ctx)];
    this.#idle = now;
    // A prompt may name the model. That is a change of model, which switching back undoes.
    if (!sent || sent.model !== now.model || this.#isReconnecting(sent, now)) return false;
    sent.prompt ??= now.prompt;
    sent.tools ??= now.tools;
    // A kernel rebuilds its prompt in steps, so a difference must last for two looks.
    if (isSame(sent, now) || !before || !isSame(before, now)) return false;
    this.#sent = { ...now };
    return true;
  }

  handOver(sessionId: string): void {
    acrossReloads.ctxSidecarHandover = { sessionId, sent: this.#sent };
  }

  takeOver(sessionId: string): void {
    const handover = acrossReloads.ctxSidecarHandover;
    if (handover?.sessionId === sessionId) this.#sent = handover.sent;
    this.#reloadedAt = Date.now();
  }

  /** After a reload, MCP servers bring their tools back one by one. */
  #isReconnecting(sent: Config, now: Config): boolean {
    if (Date.now() - this.#reloadedAt > RECONNECT_MS) return false;
    return now.toolCount < sent.toolCount || Boolean(this.#kernel.getPendingNamespaces?.().length);
  }

  #read(ctx: Context): Config {
    const active = this.#kernel.getActiveTools();
    // oh-my-pi takes milliseconds to render its definitions, and lists the tools that it gains in its prompt.
    const defined = nameOf(this.#kernel) === "omp" ? [] : this.#kernel.getAllTools();
    const tools = [...active].sort().map((name) => {
      const tool = defined.find((tool) => tool.name === name);
      return [name, tool?.description, tool?.parameters];
    });
    return {
      model: ctx.model?.id,
      prompt: [ctx.getSystemPrompt()].flat().join("\n"),
      tools: JSON.stringify(tools),
      toolCount: tools.length,
    };
  }
}

function isSame(one: Config, other: Config): boolean {
  return one.prompt === other.prompt && one.tools === other.tools;
}
