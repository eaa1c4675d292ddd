// What the hooks of both versions share.

import * as os from "node:os";
import * as paths from "node:path";
import { Journal } from "../../journal.ts";

const DATA_FOLDER = "";
export const KERNEL = "opencode";

const SESSIONS_KEPT = 64;

export type Limit = { context: number; input?: number; output?: number };

/** One session's journal. */
export class Recorder {
  readonly journal: Journal;
  readonly #written = new Map<string, string>(); // the latest record of each type

  constructor(sessionId: string) {
    this.journal = new Journal(paths.join(dataFolder(), "journal"), KERNEL, sessionId);
  }

  /** A state in every turn shows that the last snapshot still holds. */
  beginTurn(): void {
    this.#written.delete("state");
  }

  writeIfNew(type: string, fields: object, at: number): void {
    if (this.journal.isMissing()) this.#written.clear();
    const content = JSON.stringify(fields);
    if (this.#written.get(type) === content) return;
    this.journal.append({ type, ...fields }, at);
    this.#written.set(type, content);
  }
}

/** A relative path would lead into the user's project, so the folder that setup saw stands in for it. */
function dataFolder(): string {
  const chosen = (process.env.CTX_SIDECAR_HOME ?? "").replace(/^~(?=$|[\\/])/, () => os.homedir());
  return paths.isAbsolute(chosen) ? chosen : DATA_FOLDER;
}

/** Looks a session up, and forgets those that have been quiet the longest. */
export function recentSessions<Session>(create: (id: string) => Session): (id: string) => Session {
  const sessions = new Map<string, Session>();
  return (id) => {
    const found = sessions.get(id) ?? create(id);
    sessions.delete(id);
    sessions.set(id, found);
    for (const stale of [...sessions.keys()].slice(0, -SESSIONS_KEPT)) sessions.delete(stale);
    return found;
  };
}

export function quietly<Arguments extends unknown[]>(hook: (...values: Arguments) => unknown) {
  return async (...values: Arguments): Promise<void> => {
    try {
      await hook(...values);
    } catch {
      // A meter's failure must not cost the user a turn.
    }
  };
}
