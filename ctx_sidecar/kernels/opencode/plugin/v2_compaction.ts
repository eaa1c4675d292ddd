// Where opencode 2 compacts. It shows plugins no settings, so these two are read from its files.

import * as fs from "node:fs";
import * as os from "node:os";
import * as paths from "node:path";

declare const Bun: { JSONC: { parse(text: string): { compaction?: CompactionV2 } | undefined } };

const BUFFER_SHARE = 0.15;
const LEAST_BUFFER = 16_000; // in a window of at least twice that

type CompactionV2 = { auto?: boolean; buffer?: number; reserved?: number };

/** 0 if it does not compact by itself. Undefined if its settings cannot be read. */
export function compactAtV2(window: number, directory: string): number | undefined {
  let auto = true;
  let buffer = Math.max(Math.floor(window * BUFFER_SHARE), window < 2 * LEAST_BUFFER ? 0 : LEAST_BUFFER);
  try {
    for (const text of settingsTexts(directory)) {
      const settings = Bun.JSONC.parse(text)?.compaction;
      auto = settings?.auto ?? auto;
      buffer = settings?.buffer ?? settings?.reserved ?? buffer;
    }
  } catch {
    return undefined;
  }
  if (!auto) return 0;
  return window > buffer ? Math.floor(window - buffer) : undefined;
}

/** A later one beats an earlier one. */
function settingsTexts(directory: string): string[] {
  const { env } = process;
  const home = env.XDG_CONFIG_HOME || paths.join(os.homedir(), ".config");
  const project = env.OPENCODE_DISABLE_PROJECT_CONFIG ? [] : fromRootTo(directory);
  const filesIn = (folder: string) => ["json", "jsonc"].map((end) => paths.join(folder, `opencode.${end}`));
  const files = [
    ...filesIn(env.OPENCODE_CONFIG_DIR || paths.join(home, "opencode")),
    env.OPENCODE_CONFIG ?? "",
    ...project.flatMap(filesIn),
    ...project.flatMap((folder) => filesIn(paths.join(folder, ".opencode"))),
  ];
  const present = files.filter((file) => fs.existsSync(file) && fs.statSync(file).isFile());
  const texts = [...present.map((file) => fs.readFileSync(file, "utf8")), env.OPENCODE_CONFIG_CONTENT ?? ""];
  return texts.filter((text) => text.includes("compaction"));
}

function fromRootTo(folder: string): string[] {
  const parent = paths.dirname(folder);
  return parent === folder ? [folder] : [...fromRootTo(parent), folder];
}
