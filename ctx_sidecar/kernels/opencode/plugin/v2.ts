// The hooks for opencode 2, which see each request as it is sent.

import * as crypto from "node:crypto";
import { type Json, storableBody } from "../../journal.ts";
import { type Limit, quietly, Recorder, recentSessions } from "./recording.ts";
import { compactAtV2 } from "./v2_compaction.ts";

// The parts of the plugin interface that are used here.
type ModelRef = { id: string; providerID: string };
type Occasion = { sessionID: string; model: ModelRef };
type Sending = Occasion & { kind: string };
type Events = {
  context: Occasion & {
    system: { text: string }[];
    tools: Record<string, { description: string; input: unknown }>;
  };
  "http.request": Sending & { request: { url: string; clone(): { text(): Promise<string> } } };
  "experimental.ws.send": Sending & { frame: string };
};
type Host = {
  location: { directory: string };
  model: { list(): Promise<{ data: (ModelRef & { limit: Limit })[] }> };
  session?: {
    hook?<Name extends keyof Events>(name: Name, hook: (event: Events[Name]) => Promise<void>): unknown;
  };
};

type SessionV2 = { recorder: Recorder; preamble?: { at: number; fields: Json } };

export const setUpV2 = quietly(async (host: Host) => {
  // opencode 1.x calls this too, but offers no hooks here.
  if (!host.session?.hook) return;
  const session = recentSessions<SessionV2>((id) => ({ recorder: new Recorder(id) }));

  /** A model's entry also holds its API key, so nothing but the limit leaves here. */
  async function windowOf({ id, providerID }: ModelRef): Promise<number | undefined> {
    const { data } = await host.model.list();
    const limit = data.find((model) => model.id === id && model.providerID === providerID)?.limit;
    const sizes = [limit?.context ?? 0, limit?.input ?? 0].filter((size) => size > 0);
    return sizes.length ? Math.floor(Math.min(...sizes)) : undefined;
  }

  async function prepare({ sessionID, model, system, tools }: Events["context"]): Promise<void> {
    const [current, at] = [session(sessionID), Date.now()];
    const fields = {
      systemPrompt: system.map(({ text }) => text),
      tools: Object.entries(tools).map(([name, { description, input }]) => ({
        name,
        description,
        parameters: input,
      })),
      perTurn: true,
    };
    current.preamble = { at, fields };
    const size = await windowOf(model);
    const compactAt = size && compactAtV2(size, host.location.directory);
    const state = { type: "state", model: model.id, provider: model.providerID, size, compactAt };
    current.recorder.journal.append(state, at);
  }

  function record({ sessionID, model }: Occasion, api: string | undefined, body: Json): void {
    const { recorder, preamble } = session(sessionID);
    if (api) {
      const packed = recorder.journal.pack.store({ body: storableBody(body) });
      const requestId = crypto.randomUUID();
      recorder.journal.append({ type: "request", requestId, api, model: model.id, packed });
    } else if (preamble) {
      recorder.writeIfNew("snapshot", preamble.fields, preamble.at);
    }
  }

  await host.session.hook("context", quietly(prepare));
  await host.session.hook(
    "http.request",
    quietly(async (event: Events["http.request"]) => {
      if (event.kind !== "primary") return;
      const body = JSON.parse(await event.request.clone().text());
      record(event, apiOf(new URL(event.request.url).pathname, body), body);
    }),
  );
  await host.session.hook(
    "experimental.ws.send",
    quietly((event: Events["experimental.ws.send"]) => {
      const body = JSON.parse(event.frame);
      if (event.kind === "primary" && body.type === "response.create")
        record(event, "openai-responses", body);
    }),
  );
});

/** Undefined for an API that ctx-sidecar cannot read. */
function apiOf(path: string, body: Json): string | undefined {
  if (path.endsWith("/chat/completions")) return "openai-chat";
  if (path.endsWith("/responses")) return "openai-responses";
  if (path.endsWith("/messages") || "anthropic_version" in body) return "anthropic-messages";
  return /generateContent$/i.test(path) ? "gemini" : undefined;
}
