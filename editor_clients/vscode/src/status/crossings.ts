import type { Level, Usage } from "ctx-sidecar-client/protocol";

const RANKS: Record<Level, number> = { ok: 0, warning: 1, critical: 2 };

/** Tells when a session's level rises, once for each session and level. */
export class Crossings {
  private readonly sessions = new Map<string, { level: Level; told: Set<Level> }>();

  /** The level at which a session is first seen is no news. */
  isNew({ identity, display: { level } }: Usage): boolean {
    if (!identity) return false;
    const key = JSON.stringify([identity.kernel, identity.sessionId]);
    const { level: before, told } = this.sessions.get(key) ?? { level, told: new Set() };
    this.sessions.set(key, { level, told });
    if (RANKS[level] <= RANKS[before] || told.has(level)) return false;
    told.add(level);
    return true;
  }
}
