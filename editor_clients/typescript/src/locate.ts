import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

export interface Surroundings {
  home: string;
  env: Record<string, string | undefined>;
  /** Where a relative setting starts. Left out when the workspace is not trusted. */
  workspace?: string;
}

const WINDOWS = process.platform === "win32";

/** Looks for a program of this name or path; with "", for `ctx-sidecar`. */
export function findServer(
  setting = "",
  { home = homedir(), env = process.env, workspace }: Partial<Surroundings> = {},
): { program?: string; tried: string[] } {
  const tried = candidates(setting, { home, env, workspace });
  return { program: tried.find(isProgram), tried };
}

/** Where the server may be, best first. A setting is the only candidate, so that a typo in it is noticed. */
export function candidates(setting: string, { home, env, workspace }: Surroundings): string[] {
  const wanted = setting.trim().replace(/^~(?=[/\\])/, () => home) || "ctx-sidecar";
  const program = WINDOWS && !path.extname(wanted) ? `${wanted}.exe` : wanted;
  if (path.isAbsolute(program)) return [program];
  if (path.basename(program) !== program) return workspace ? [path.resolve(workspace, program)] : [];

  // An editor started from a dock or a menu often lacks the shell's PATH.
  const toolFolders = [
    env.UV_TOOL_BIN_DIR,
    env.PIPX_BIN_DIR,
    env.XDG_BIN_HOME,
    path.join(home, ".local", "bin"),
    ...(WINDOWS ? [] : ["/opt/homebrew/bin", "/usr/local/bin"]),
  ];
  const folders = new Set([...(env.PATH ?? "").split(path.delimiter), ...toolFolders]);
  return [...folders].flatMap((folder) =>
    folder && path.isAbsolute(folder) ? path.join(folder, program) : [],
  );
}

export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
