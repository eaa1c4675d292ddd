// Writing ctx-sidecar's journal from inside a kernel.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";

const MOST_SPANS = 32;
const INDEXED_BYTES = 32 << 20;
const INDEXED_LINES = 50_000;

export type Json = Record<string, unknown>;
type Span = [offset: number, length: number];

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

export function storableBody(body: unknown): unknown {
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
export class Journal {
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
