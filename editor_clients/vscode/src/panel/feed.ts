import type { Connection } from "ctx-sidecar-client";
import { kindOf, messageOf, sameIdentity } from "ctx-sidecar-client";
import type { SessionRef, Usage } from "ctx-sidecar-client/protocol";
import { CancellationTokenSource } from "vscode-jsonrpc/node";
import { SILENCE } from "../server/absence";
import { absenceOf } from "../sessions/watch";
import type { Bookmark, Counted, PanelQuery, View } from "./messages";
import { Subject } from "./subject";

const COUNTING = "Counting…";
/** The least time between two counts, so that a tool loop does not keep the server counting. */
const REST_MS = 500;
const FIRST_QUERY: PanelQuery = { request: "latest", by: "category", filter: "", more: [] };

/** Keeps one session's panel current, with at most one request to the server at a time. */
export class PanelFeed {
  private readonly subject: Subject;
  private query: PanelQuery;
  /** Whose requests and rows the query names. */
  private sessionId?: string;
  private counted?: Counted;
  private failure?: string;
  private progress = COUNTING;
  /** The newest usage, kept while there is no server so that the next one can be compared with it. */
  private known?: Usage;
  /** The usage at the start of the count that is on screen. */
  private countedAt?: Usage;
  private isVisible = true;
  private isDue = false;
  /** Set from the start of a request to the end of the rest after it. */
  private round?: CancellationTokenSource;

  constructor(
    private readonly connection: Connection,
    { session, sessionId, query }: Partial<Bookmark> & { session: SessionRef },
    private readonly onView: (view: View) => void,
  ) {
    this.query = { ...FIRST_QUERY, ...query };
    this.sessionId = sessionId;
    this.subject = new Subject(connection, session, sessionId, () => this.followUsage());
  }

  /** Names the session on screen to the server. */
  get shown(): SessionRef {
    return this.subject.watch.session;
  }

  get view(): View {
    const { query, counted, subject } = this;
    const usage = this.connection.isSilent ? undefined : subject.watch.usage;
    const isReplaced = !sameIdentity(counted?.panel.identity, usage?.identity);
    const isWaiting = usage && !this.failure && (isReplaced || counted?.query !== query);
    return {
      session: subject.session,
      sessionId: subject.sessionId,
      query,
      live: usage && { display: usage.display, setup: usage.setup, status: usage.status },
      counted,
      isBehind: usage !== this.countedAt,
      doubt: this.doubt(isReplaced),
      progress: isWaiting ? this.progress : undefined,
      elsewhere: usage && subject.elsewhere?.display.text,
    };
  }

  ask(change: Partial<PanelQuery>): void {
    this.query = { ...this.query, ...change };
    this.abandonRound();
    this.refresh();
  }

  /** Goes to the session that the user is at, from one that the panel has stayed on. */
  moveOn(): void {
    this.subject.moveOn();
  }

  /** A hidden panel costs nothing, and catches up when it is shown again. */
  setVisible(isVisible: boolean): void {
    this.isVisible = isVisible;
    if (this.isDue) this.refresh();
  }

  refresh(): void {
    this.isDue = true;
    if (!this.round && this.isVisible && this.subject.watch.usage) void this.runRound();
    this.onView(this.view);
  }

  dispose(): void {
    this.abandonRound();
    this.subject.dispose();
  }

  private doubt(isReplaced: boolean): string | undefined {
    const { usage } = this.subject.watch;
    if (this.connection.isSilent) return SILENCE.detail;
    if (!usage) return absenceOf(this.subject.watch, this.connection).detail;
    if (this.failure) return this.failure;
    return this.counted && isReplaced ? "The branch or the model has changed. Recounting…" : undefined;
  }

  private followUsage(): void {
    const { usage } = this.subject.watch;
    if (!usage) this.abandonRound();
    if (!usage || usage === this.known) {
      this.onView(this.view);
      return;
    }

    // What is on its way describes something else.
    if (!sameIdentity(usage.identity, this.known?.identity)) this.abandonRound();
    if (this.sessionId && this.sessionId !== usage.identity?.sessionId) {
      this.counted = undefined;
      this.query = { ...this.query, request: "latest", more: [] };
    }
    this.known = usage;
    this.sessionId = usage.identity?.sessionId;
    this.refresh();
  }

  private async runRound(): Promise<void> {
    const round = new CancellationTokenSource();
    this.round = round;
    this.isDue = false;
    this.progress = COUNTING;
    try {
      await this.count(round);
    } catch (error) {
      if (this.round !== round) return;
      // A rewind has left the chosen request behind.
      const isGone = kindOf(error) === "requestNotFound" && typeof this.query.request !== "string";
      if (isGone) return this.ask({ request: "latest" });
      this.failure = messageOf(error);
    }
    if (this.round !== round) return;
    this.onView(this.view);
    setTimeout(() => {
      if (this.round !== round) return;
      this.round = undefined;
      if (this.isDue) this.refresh();
    }, REST_MS);
  }

  private async count(round: CancellationTokenSource): Promise<void> {
    const { query, known } = this;
    const params = { session: this.shown, withTitle: true, ...query, filter: query.filter || undefined };
    const panel = await this.connection.request("context/panel", params, {
      cancellation: round.token,
      onProgress: (progress) => {
        if (this.round !== round) return;
        this.progress = progress;
        this.onView(this.view);
      },
    });
    if (this.round !== round) return;
    if (!sameIdentity(panel.identity, known?.identity)) return this.subject.watch.catchUp();
    this.counted = { panel, query };
    this.countedAt = known;
    this.failure = undefined;
  }

  private abandonRound(): void {
    this.round?.cancel();
    this.round = undefined;
    this.failure = undefined;
  }
}
