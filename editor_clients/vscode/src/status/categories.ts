import type { Connection } from "ctx-sidecar-client";
import { sameIdentity } from "ctx-sidecar-client";
import type { Breakdown, SessionRef, Usage } from "ctx-sidecar-client/protocol";

const QUIET_MS = { idle: 500, working: 10_000 };

export interface Counted {
  breakdown: Breakdown;
  /** False once a later request has been measured. */
  isLatest: boolean;
}

/** The hover's five categories. They are counted when the session falls quiet, not on each push of a tool loop. */
export class Categories {
  private usage?: Usage;
  private held?: { breakdown: Breakdown; sample: string };
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly connection: Connection,
    private readonly session: SessionRef,
    private readonly onCounted: () => void,
  ) {}

  get counted(): Counted | undefined {
    return (
      this.held && { breakdown: this.held.breakdown, isLatest: this.held.sample === sampleKey(this.usage) }
    );
  }

  follow(usage: Usage | undefined): void {
    this.usage = usage;
    if (!usage?.sample || !sameIdentity(usage.identity, this.held?.breakdown.identity)) this.held = undefined;
    clearTimeout(this.timer);
    if (!usage?.sample || this.counted?.isLatest) return;
    const quiet = usage.activity === "working" && this.held ? QUIET_MS.working : QUIET_MS.idle;
    this.timer = setTimeout(() => void this.count(), quiet);
  }

  dispose(): void {
    this.follow(undefined);
  }

  private async count(): Promise<void> {
    const sample = sampleKey(this.usage);
    const breakdown = await this.connection
      .request("context/breakdown", { session: this.session, request: "answered", detail: "categories" })
      .catch(() => undefined); // The hover does without; the panel would show the reason.
    if (!breakdown?.request || !sameIdentity(breakdown.identity, this.usage?.identity)) return;
    this.held = { breakdown, sample };
    this.onCounted();
  }
}

function sampleKey(usage: Usage | undefined): string {
  return JSON.stringify([usage?.sample?.requestId, usage?.sample?.sampledAt, usage?.sample?.used]);
}
