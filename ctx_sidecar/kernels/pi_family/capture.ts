// ctx-sidecar capture extension. `ctx-sidecar setup` writes this file, and overwrites any edits.
//
// It runs inside oh-my-pi or pi, and notes what their transcripts leave out: each request as it is
// sent, the window, the live leaf, and changes of prompt or tools. It only watches: its handlers
// return nothing and never throw. The journal's format is in ctx-sidecar's docs/storage.md.

import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

const SETUP = { kernel: "", dataFolder: "" };

const IDLE_LOOK_MS = 500;
const RECONNECT_MS = 30_000;
const OPEN_REQUESTS_KEPT = 8;
const DEFAULT_RESERVE = 16_384;
const MOST_SPANS = 32;
const INDEXED_BYTES = 32 << 20;
const INDEXED_LINES = 50_000;

type Json = Record<string, unknown>;
type Span = [offset: number, length: number];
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

// A credential can go by any name, so only known fields are stored. These are journal/allow_list.py's lists.
const WHOLE_IN_BODY = names(`
  anthropicbeta anthropicversion betas cachecontrol cachedcontent chathistory contextmanagement conversation
  documents format functioncall functioncallingconfig images include inferenceconfig instructions
  mediaresolution message modalities model modelid outputconfig outputformat preamble prediction
  previousinteractionid previousresponseid prompt promptcacheretention promptvariables reasoning
  reasoningeffort responseformat responsejsonschema responsemimetype responseschema servicetier speed stop
  stopsequences streamoptions suffix system systeminstruction template text thinking thinkingconfig
  thinkinglevel thread toolchoice truncation type verbosity
`);
const BODIES_IN_BODY = names("additionalmodelrequestfields config generationconfig request toolconfig");
const TOOLS_IN_BODY = names("functions mcpservers tools");
const MESSAGES_IN_BODY = names("contents input messages");
const WHOLE_IN_TOOL = names(`
  allowedcallers allowedtools cachecontrol description execution format inputexamples inputschema
  mcpservername name outputschema parameters parametersjsonschema response responsejsonschema
  serverdescription serverlabel type
`);
const TOOLS_IN_TOOL = names("custom definition function functiondeclarations mcpservers tools toolspec");
const NOT_PROMPT = /auth|cert|client|credential|header|http|key|metadata|secret|token/;
const BULKY_LENGTH = 1000;
const UNREADABLE = { type: "unreadable" };

function names(list: string): Set<string> {
  return new Set(list.trim().split(/\s+/));
}

function storableBody(body: unknown): unknown {
  return filtered(body, (name, value) => {
    if (WHOLE_IN_BODY.has(name) || MESSAGES_IN_BODY.has(name)) return value;
    if (BODIES_IN_BODY.has(name)) return storableBody(value);
    if (TOOLS_IN_BODY.has(name)) return storableTools(value);
    const mayBePrompt = !NOT_PROMPT.test(name) && JSON.stringify(value).length > BULKY_LENGTH;
    return mayBePrompt ? UNREADABLE : undefined;
  });
}

/** A tool that the provider runs may come with a token, headers, or an address that holds a key. */
function storableTools(tools: unknown): unknown {
  if (Array.isArray(tools)) return tools.map(storableTools);
  if (typeof tools !== "object") return UNREADABLE;
  return filtered(tools, (name, value) => {
    if (WHOLE_IN_TOOL.has(name)) return value;
    if (TOOLS_IN_TOOL.has(name)) return storableTools(value);
    // Gemini's hosted tools are named by the key of an object.
    return isObject(value) ? {} : undefined;
  });
}

/** The object's numbers and booleans, and of each other field what `allowed` returns. */
function filtered(object: unknown, allowed: (name: string, value: unknown) => unknown): Json | null {
  if (!isObject(object)) return null;
  const kept: Json = {};
  for (const [key, value] of Object.entries(object).filter(([, inner]) => isJson(inner))) {
    const isHarmless = typeof value === "number" || typeof value === "boolean";
    const stored = isHarmless ? value : allowed(key.replaceAll("_", "").toLowerCase(), value);
    if (stored !== undefined) kept[key] = stored;
  }
  return kept;
}

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** One session's two files. Neither is kept open, so either may be deleted at any time. */
class Journal {
  readonly pack: Pack;
  readonly #path: string;
  readonly #identity: Json;

  constructor(folder: string, kernel: string, sessionId: string) {
    const key = createHash("sha256").update(`${kernel}\0${sessionId}`).digest("hex").slice(0, 32);
    this.pack = new Pack(join(folder, `${key}.pack`));
    this.#path = join(folder, `${key}.jsonl`);
    this.#identity = { v: 1, kernel, sessionId };
  }

  isMissing(): boolean {
    return !fs.existsSync(this.#path);
  }

  append(record: Json, at = Date.now()): void {
    const line = JSON.stringify({ ...this.#identity, at: new Date(at).toISOString(), ...record });
    withFile(this.#path, (file) => appendLines(file, [line]));
  }
}

/** A line of the pack: the text `lead`, then any value as JSON. `place` names its place in the object. */
type Piece = { place: string; lead: string; value?: unknown };
type Stored = { copy: unknown; digest: string; span: Span };

/** Stores objects as lines, each line once. */
class Pack {
  readonly #path: string;
  readonly #spans = new Map<string, Span>(); // by the line's digest
  #indexedTo = 0;
  #lastBytes: Buffer = Buffer.alloc(0);
  // A request mostly repeats the one before, and comparing is far cheaper than encoding and hashing.
  #previous = new Map<string, Stored>();

  constructor(path: string) {
    this.#path = path;
  }

  store(content: Json): { depth: number; spans: Span[]; check: string } {
    const pieces = cut(content, "", "", []);
    return withFile(this.#path, (file) => {
      this.#forgetIfReplaced(file);
      let spans = merged(this.#spansOfPieces(file, pieces));
      let depth = 0;
      for (; spans.length > MOST_SPANS; depth++) {
        const runs = [];
        while (spans.length) runs.push(JSON.stringify(spans.splice(0, MOST_SPANS)));
        spans = merged(this.#spansOf(file, runs));
      }
      const digests = [...this.#previous.values()].map((stored) => stored.digest).join("");
      return {
        depth,
        spans,
        check: createHash("sha256").update(digests, "binary").digest("hex").slice(0, 16),
      };
    });
  }

  #spansOfPieces(file: number, pieces: Piece[]): Span[] {
    const current = new Map<string, Stored>();
    const fresh = new Map<Stored, string>();
    for (const { place, lead, value } of pieces) {
      let stored = this.#previous.get(place);
      if (!stored || !equals(value, stored.copy)) {
        const line = lead + (JSON.stringify(value) ?? "");
        stored = { copy: copyOf(value), digest: digest(line), span: [0, 0] };
        fresh.set(stored, line);
      }
      current.set(place, stored);
    }
    const digests = [...fresh.keys()].map((stored) => stored.digest);
    const spans = this.#spansOf(file, [...fresh.values()], digests);
    for (const [index, stored] of [...fresh.keys()].entries()) stored.span = spans[index] as Span;
    this.#previous = current;
    return [...current.values()].map(({ span }) => span);
  }

  /** Offsets come only from reading the file back, so other writers cannot make them wrong. */
  #spansOf(file: number, lines: string[], digests = lines.map(digest)): Span[] {
    if (this.#spans.size > INDEXED_LINES) this.#spans.clear();
    this.#catchUp(file);
    const missing = new Set(lines.filter((_, index) => !this.#spans.has(digests[index] as string)));
    if (missing.size) this.#catchUp(file, appendLines(file, [...missing]));
    return digests.map((key) => this.#spans.get(key) ?? fail("a line did not land in the pack"));
  }

  /** A new writer learns only the pack's end, which is where the live conversation is. */
  #catchUp(file: number, ownBytes = 0): void {
    const size = fs.fstatSync(file).size;
    const offset = Math.max(this.#indexedTo, size - ownBytes - INDEXED_BYTES);
    const gained = read(file, offset, size - offset);
    let start = 0;
    for (let end = gained.indexOf("\n"); end >= 0; start = end + 1, end = gained.indexOf("\n", start)) {
      this.#spans.set(digest(gained.subarray(start, end)), [offset + start, end + 1 - start]);
    }
    if (start === 0) return;
    this.#indexedTo = offset + start;
    this.#lastBytes = read(file, Math.max(0, this.#indexedTo - 256), Math.min(256, this.#indexedTo));
  }

  #forgetIfReplaced(file: number): void {
    const { length } = this.#lastBytes;
    if (read(file, this.#indexedTo - length, length).equals(this.#lastBytes)) return;
    this.#spans.clear();
    this.#previous.clear();
    this.#indexedTo = 0;
    this.#lastBytes = Buffer.alloc(0);
  }
}

/** Adds the value to `pieces`: one for each list item, and one for each other field. */
function cut(value: unknown, path: string, lead: string, pieces: Piece[]): Piece[] {
  if (Array.isArray(value) && value.length) {
    pieces.push({ place: `${path}${lead}[`, lead: `${lead}[` });
    for (const [index, item] of value.entries()) {
      pieces.push({ place: `${path}/${index}`, lead: index ? "," : "", value: isJson(item) ? item : null });
    }
    pieces.push({ place: `${path}]`, lead: "]" });
  } else if (holdsList(value)) {
    const fields = Object.entries(value).filter(([, inner]) => isJson(inner));
    for (const [index, [key, inner]] of fields.entries()) {
      const name = JSON.stringify(key);
      cut(inner, path + name, `${index ? "," : `${lead}{`}${name}:`, pieces);
    }
    pieces.push({ place: `${path}}`, lead: "}" });
  } else {
    pieces.push({ place: path + lead, lead, value });
  }
  return pieces;
}

function isJson(value: unknown): boolean {
  return !["undefined", "function", "symbol"].includes(typeof value);
}

/** A copy that later edits cannot reach. It shares the strings, so it is small and quick to compare. */
function copyOf(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if ("toJSON" in value) return Symbol("equal to nothing");
  if (Array.isArray(value)) return value.map(copyOf);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, copyOf(inner)]));
}

/** Whether `value` would be encoded as `copy` was. In doubt it is not. */
function equals(value: unknown, copy: unknown): boolean {
  if (typeof value !== "object" || typeof copy !== "object" || !value || !copy) return value === copy;
  if (Array.isArray(value) !== Array.isArray(copy) || "toJSON" in value) return false;
  if (Array.isArray(value) && Array.isArray(copy)) {
    return value.length === copy.length && value.every((item, index) => equals(item, copy[index]));
  }
  const keys = Object.keys(copy);
  let index = 0;
  for (const key in value) {
    if (key !== keys[index++] || !equals((value as Json)[key], (copy as Json)[key])) return false;
  }
  return index === keys.length;
}

function holdsList(value: unknown): value is Json {
  if (typeof value !== "object" || value === null || "toJSON" in value) return false;
  return Object.values(value).some((inner) => Array.isArray(inner) || holdsList(inner));
}

function merged(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const [offset, length] of spans) {
    const last = joined.at(-1);
    if (last && last[0] + last[1] === offset) last[1] += length;
    else joined.push([offset, length]);
  }
  return joined;
}

function digest(line: string | Buffer): string {
  return createHash("sha256").update(line).digest("binary");
}

function withFile<Result>(path: string, use: (file: number) => Result): Result {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = fs.openSync(path, "a+", 0o600);
  try {
    // Writing to a pipe that has taken the file's place could block the agent for ever.
    return fs.fstatSync(file).isFile() ? use(file) : fail("not a regular file");
  } finally {
    fs.closeSync(file);
  }
}

/** One write, which another process's cannot split. Returns its size. */
function appendLines(file: number, lines: string[]): number {
  const size = fs.fstatSync(file).size;
  const endsMidLine = size > 0 && read(file, size - 1, 1).toString() !== "\n";
  const data = Buffer.from(`${endsMidLine ? "\n" : ""}${lines.join("\n")}\n`);
  return fs.writeSync(file, data) === data.length ? data.length : fail("the disk is full");
}

function read(file: number, offset: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, length && fs.readSync(file, buffer, 0, length, offset));
}

function fail(reason: string): never {
  throw new Error(reason);
}
