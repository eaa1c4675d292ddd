// ctx-sidecar capture plugin. `ctx-sidecar setup opencode` writes this file, and overwrites any edits.
//
// It runs inside opencode, and notes what the database leaves out: the system prompt, the built-in
// tools and the window. It only watches: its hooks change nothing, wait for nothing and never throw.
// The journal's format is in ctx-sidecar's docs/storage.md.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";

const DATA_FOLDER = "";

const SIDE_AGENTS = ["title", "summary", "compaction"];
const SESSIONS_KEPT = 64;
// The most that opencode keeps free for the reply, unless it is configured otherwise.
const RESERVED_TOKENS = 20_000;
// Tools that go by another's permission.
const PERMISSIONS: Record<string, string> = { write: "edit", apply_patch: "edit" };

// The parts of the plugin interface that are used here.
type Rule = { permission: string; pattern: string; action: string };
type Tool = { name: string; description: string; parameters: unknown };
type Model = { id: string; providerID: string; limit: { context: number; input?: number } };
type Message = { info: { sessionID: string; time: { created: number; completed?: number } } };
type Compaction = { auto?: boolean; reserved?: number };
type Request = {
  sessionID: string;
  agent: string;
  model: Model;
  message: { id: string; tools?: Record<string, boolean> };
};
type Answer<Data> = Promise<{ data?: Data }>;
type Client = {
  app: { agents(): Answer<{ name: string; permission: Rule[] }[]> };
  session: { get(options: object): Answer<{ permission?: Rule[] }> };
  tool: { list(options: object): Answer<{ id: string; description: string; parameters: unknown }[]> };
};

type Session = {
  lastActive?: number;
  system?: string[];
  tools?: { promptId: string; listed: Promise<Tool[] | undefined> };
  written: Record<string, string>; // the latest record of each type
};

// opencode takes every export for a plugin, so this is the only one.
export default async function capture({ client }: { client: Client }) {
  const sessions = new Map<string, Session>();
  let compaction: Compaction = {};

  function session(id: string): Session {
    const found = sessions.get(id) ?? { written: {} };
    sessions.delete(id);
    sessions.set(id, found);
    for (const stale of [...sessions.keys()].slice(0, -SESSIONS_KEPT)) sessions.delete(stale);
    return found;
  }

  async function record(request: Request, outputLimit: number | undefined): Promise<void> {
    const current = session(request.sessionID);
    const { model, message } = request;
    // opencode stamps a request before any hook runs. To describe that request, a record has to be older.
    const at = new Date(current.lastActive ?? Date.now()).toISOString();
    const journal = journalOf(request.sessionID);
    if (!fs.existsSync(journal)) current.written = {};
    const write = (type: string, fields: object) => {
      const content = JSON.stringify(fields);
      if (current.written[type] === content) return;
      append(journal, { v: 1, type, kernel: "opencode", sessionId: request.sessionID, at, ...fields });
      current.written[type] = content;
    };
    const systemPrompt = current.system?.slice();
    current.system = undefined;
    // A state in every turn shows that the last snapshot still holds.
    if (current.tools?.promptId !== message.id) {
      delete current.written.state;
      current.tools = { promptId: message.id, listed: builtInTools(client, request).catch(() => undefined) };
    }
    write("state", {
      model: model.id,
      provider: model.providerID,
      size: model.limit.input || model.limit.context || undefined,
      compactAt: compactAt(model, outputLimit, compaction),
    });
    write("snapshot", { systemPrompt, tools: await current.tools.listed, perTurn: true });
  }

  return {
    config: quietly((config: { compaction?: Compaction }) => {
      compaction = config.compaction ?? {};
    }),
    "experimental.chat.messages.transform": quietly((_: unknown, { messages }: { messages: Message[] }) => {
      const id = messages[0]?.info.sessionID;
      const times = messages.map(({ info }) => info.time.completed ?? info.time.created);
      if (id) session(id).lastActive = times.reduce((latest, time) => Math.max(latest, time));
    }),
    "experimental.chat.system.transform": quietly(
      ({ sessionID }: { sessionID?: string }, { system }: { system: string[] }) => {
        // A title is asked for at the same time and under the same id, but with no environment.
        // The list is kept and read later, because other plugins may still change it.
        if (sessionID && system.some((text) => text.includes("<env>"))) session(sessionID).system = system;
      },
    ),
    "chat.params": quietly((request: Request, params: { maxOutputTokens?: number }) => {
      if (!SIDE_AGENTS.includes(request.agent)) record(request, params.maxOutputTokens).catch(() => {});
    }),
  };
}

function quietly<Arguments extends unknown[]>(hook: (...values: Arguments) => void) {
  return async (...values: Arguments): Promise<void> => {
    try {
      hook(...values);
    } catch {
      // A meter's failure must not cost the user a turn.
    }
  };
}

function compactAt({ limit }: Model, outputLimit: number | undefined, settings: Compaction) {
  if (settings.auto === false || !limit.context || !outputLimit) return undefined;
  const reserved = settings.reserved ?? Math.min(RESERVED_TOKENS, outputLimit);
  const tokens = limit.input ? limit.input - reserved : limit.context - outputLimit;
  return tokens > 0 ? tokens : undefined;
}

/** No hook sees the tools that are sent. opencode lists its own, and sends those that are not denied. */
async function builtInTools(client: Client, request: Request): Promise<Tool[] | undefined> {
  const [tools, agents, session] = await Promise.all([
    client.tool.list({ query: { provider: request.model.providerID, model: request.model.id } }),
    client.app.agents(),
    client.session.get({ path: { id: request.sessionID } }),
  ]);
  const agent = agents.data?.find(({ name }) => name === request.agent);
  if (!tools.data || !agent || !session.data) return undefined;
  const rules = [...agent.permission, ...(session.data.permission ?? [])];
  return tools.data
    .filter(({ id }) => id !== "invalid" && request.message.tools?.[id] !== false && !isDenied(id, rules))
    .map(({ id, description, parameters }) => ({ name: id, description, parameters }));
}

function isDenied(tool: string, rules: Rule[]): boolean {
  const permission = PERMISSIONS[tool] ?? tool;
  const last = rules.filter((rule) => matches(rule.permission, permission)).at(-1);
  return last?.pattern === "*" && last.action === "deny";
}

function matches(wildcard: string, name: string): boolean {
  const escaped = wildcard.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name);
}

function journalOf(sessionId: string): string {
  const key = createHash("sha256").update(`opencode\0${sessionId}`).digest("hex").slice(0, 32);
  return join(process.env.CTX_SIDECAR_HOME || DATA_FOLDER, "journal", `${key}.jsonl`);
}

function append(journal: string, record: object): void {
  fs.mkdirSync(dirname(journal), { recursive: true, mode: 0o700 });
  // The first newline ends any half line that a writer left when it died. Readers skip blank lines.
  fs.appendFileSync(journal, `\n${JSON.stringify(record)}\n`, { mode: 0o600 });
}
