// The hooks for opencode 1.x, which see no request, but its system prompt and its model.

import { KERNEL, type Limit, quietly, Recorder, recentSessions } from "./recording.ts";

const SIDE_AGENTS = ["title", "summary", "compaction"];
const MOST_OUTPUT_TOKENS = 32_000;
// The most that opencode keeps free for the reply, unless it is configured otherwise.
const RESERVED_TOKENS = 20_000;
// Listed, but not sent with a turn. Kilo sends the second only while it works towards a goal.
const UNSENT = ["invalid", "goal_report"];
// Tools that go by another's permission.
const PERMISSIONS: Record<string, string> = { write: "edit", apply_patch: "edit" };

// The parts of the plugin interface that are used here.
type Rule = { permission: string; pattern: string; action: string };
type Tool = { name: string; description: string; parameters: unknown };
type Model = { id: string; providerID: string; limit: Limit };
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
  recorder: Recorder;
};

export async function hooksForV1({ client }: { client: Client }) {
  const session = recentSessions<Session>((id) => ({ recorder: new Recorder(id) }));
  let compaction: Compaction = {};

  async function record(request: Request): Promise<void> {
    const current = session(request.sessionID);
    const { model, message } = request;
    // opencode stamps a request before any hook runs. To describe that request, a record has to be older.
    const at = current.lastActive ?? Date.now();
    const write = (type: string, fields: object) => current.recorder.writeIfNew(type, fields, at);
    const systemPrompt = current.system?.slice();
    current.system = undefined;
    if (current.tools?.promptId !== message.id) {
      current.recorder.beginTurn();
      current.tools = { promptId: message.id, listed: builtInTools(client, request).catch(() => undefined) };
    }
    write("state", {
      model: model.id,
      provider: model.providerID,
      size: model.limit.input || model.limit.context || undefined,
      compactAt: compactAtV1(model.limit, compaction),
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
    "chat.params": quietly((request: Request) => {
      if (!SIDE_AGENTS.includes(request.agent)) record(request).catch(() => {});
    }),
  };
}

/** 0 if it does not compact by itself. */
function compactAtV1(limit: Limit, settings: Compaction): number | undefined {
  if (settings.auto === false || !limit.context) return 0;
  const chosen = process.env[`${KERNEL.toUpperCase()}_EXPERIMENTAL_OUTPUT_TOKEN_MAX`];
  const most = Number(chosen) || MOST_OUTPUT_TOKENS;
  const output = Math.min(limit.output || most, most);
  const reserved = settings.reserved ?? Math.min(RESERVED_TOKENS, output);
  const tokens = limit.input ? limit.input - reserved : limit.context - output;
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
    .filter(({ id }) => !UNSENT.includes(id) && request.message.tools?.[id] !== false && !isDenied(id, rules))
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
