// What the capture extension costs a kernel for each request of 1 MB, beside JSON.stringify of that request.
// Run it with Bun, or Node 22.18 or newer. It prints one JSON object; times are medians, in milliseconds.

import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Emit, pretendKernel } from "../support/pretend_kernel.ts";

const REQUEST_BYTES = 1_000_000;
const WARM_UP = 20;
const TURNS = 60;

function message(number: number) {
  const line = (row: number) =>
    `  const value${row} = lookUp("key ${number}", ${row}); // a line of a file\n`;
  const text = Array.from({ length: 1 + ((number * 37) % 70) }, (_, row) => line(row)).join("");
  return { role: number % 2 ? "assistant" : "user", content: [{ type: "text", text }] };
}

/** A kernel builds each body anew from its messages, and moves the cache marker to the last. */
function bodyOf(messages: ReturnType<typeof message>[]) {
  const marker = { cache_control: { type: "ephemeral" } };
  const sent = messages.map(({ role, content }, index) => ({
    role,
    content: content.map((block) => ({ ...block, ...(index === messages.length - 1 ? marker : {}) })),
  }));
  return { model: "alpha", system: "Be brief.", messages: sent, max_tokens: 4096, stream: true };
}

/** Everything that the extension does for one request: the body, its record and its usage. */
async function captureTurn(emit: Emit, payload: object) {
  const timestamp = Date.now();
  await emit("turn_start");
  await emit("before_provider_request", { payload });
  await emit("message_end", { message: { role: "assistant", timestamp, usage: { input: 250_000 } } });
}

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The extension hides its failures, and failing would be fast. */
function countAnswered(journal: string): number {
  const texts = readdirSync(journal).map((name) => readFileSync(join(journal, name), "utf8"));
  return texts.join("").split('"type":"usage"').length - 1;
}

const median = (times: number[]) => times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
const rounded = (value: number) => Number(value.toFixed(2));

const messages = [];
for (let bytes = 0; bytes < REQUEST_BYTES; bytes += JSON.stringify(messages.at(-1)).length) {
  messages.push(message(messages.length));
}
const folder = mkdtempSync(join(tmpdir(), "capture-benchmark-"));
delete process.env.CTX_SIDECAR_HOME;
try {
  const emit = pretendKernel(folder, "anthropic-messages");
  const [stringify, capture]: [number[], number[]] = [[], []];
  for (let turn = 0; turn < WARM_UP + TURNS; turn++) {
    const body = bodyOf(messages);
    capture.push(await timed(() => captureTurn(emit, body)));
    stringify.push(await timed(() => JSON.stringify(body)));
    messages.push(message(messages.length), message(messages.length + 1));
  }
  const [restarted, body] = [pretendKernel(folder, "anthropic-messages"), bodyOf(messages)];
  const afterRestart = await timed(() => captureTurn(restarted, body));
  if (countAnswered(join(folder, "journal")) !== capture.length + 1) throw new Error("requests were lost");
  const [stringifyMs, captureMs] = [median(stringify.slice(WARM_UP)), median(capture.slice(WARM_UP))];
  const result = {
    runtime: process.versions.bun ? `bun ${process.versions.bun}` : `node ${process.versions.node}`,
    stringifyMs: rounded(stringifyMs),
    captureMs: rounded(captureMs),
    ratio: rounded(captureMs / stringifyMs),
    firstRequestMs: rounded(capture[0] ?? Number.NaN),
    afterRestartMs: rounded(afterRestart),
  };
  console.log(JSON.stringify(result));
} finally {
  rmSync(folder, { recursive: true });
}
