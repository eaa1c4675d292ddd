import { CancellationTokenSource } from "vscode-jsonrpc/node";
import { messageOf } from "../errors";
import type { Identity, SessionRef } from "../protocol";
import type { Connection } from "../server/connection";
import { sameBranch, sameIdentity } from "../sessions/identity";
import { Watch } from "../sessions/watch";
import type { PanelQuery, View } from "./messages";

const COUNTING = "Counting…";
/** The least time between two counts, so that a tool loop does not keep the server counting. */
const REST_MS = 500;

/** Keeps one session's panel current, with at most one request to the server at a time. */
export class PanelFeed {
  view: View;

  private readonly watch: Watch;
  private identity?: Identity | null;
  private isVisible = true;
  private isOutdated = false;
  /** Set from the start of a request to the end of the rest after it. */
  private round?: CancellationTokenSource;

  constructor(
    private readonly connection: Connection,
    readonly session: SessionRef,
    private readonly onView: (view: View) => void,
  ) {
    this.watch = new Watch(connection, session, () => this.followUsage());
    this.view = {
      query: { request: "latest", by: "category", filter: "" },
      message: this.watch.absence.detail,
    };
  }

  ask(change: Partial<PanelQuery>): void {
    this.abandonRound();
    this.show({
      ...this.view,
      query: { ...this.view.query, ...change },
      progress: this.watch.usage && COUNTING,
    });
    this.refresh();
  }

  /** A hidden panel costs nothing, and catches up when it is shown again. */
  setVisible(isVisible: boolean): void {
    this.isVisible = isVisible;
    if (!isVisible || !this.isOutdated || this.round) return;
    this.ask({});
  }

  refresh(): void {
    this.isOutdated = true;
    if (!this.round && this.isVisible && this.watch.usage) void this.runRound();
  }

  dispose(): void {
    this.abandonRound();
    this.watch.dispose();
  }

  private followUsage(): void {
    const { usage, absence } = this.watch;
    const { query, panel } = this.view;
    if (!usage) {
      this.abandonRound();
      this.show({ query, message: absence.detail });
      return;
    }
    if (!sameIdentity(usage.identity, this.identity)) {
      // What is on screen or on its way describes something else, and a chosen request may be off this branch.
      const request = sameBranch(usage.identity, this.identity) ? query.request : "latest";
      this.identity = usage.identity;
      this.abandonRound();
      this.show({ query: { ...query, request }, message: COUNTING, progress: COUNTING });
    } else if (!panel && !this.round) {
      this.show({ query, message: COUNTING, progress: COUNTING });
    }
    this.refresh();
  }

  private async runRound(): Promise<void> {
    const round = new CancellationTokenSource();
    this.round = round;
    this.isOutdated = false;
    const { query } = this.view;
    try {
      const params = { session: this.session, ...query, filter: query.filter || undefined };
      const panel = await this.connection.request("context/panel", params, {
        cancellation: round.token,
        onProgress: (progress) =>
          this.round === round && this.view.progress && this.show({ ...this.view, progress }),
      });
      if (this.round !== round) return;
      if (sameIdentity(panel.identity, this.identity)) this.show({ query, panel });
      else await this.watch.catchUp();
    } catch (error) {
      if (this.round === round) this.show({ query, message: messageOf(error) });
    }
    setTimeout(() => {
      if (this.round !== round) return;
      this.round = undefined;
      if (this.isOutdated) this.refresh();
    }, REST_MS);
  }

  private abandonRound(): void {
    this.round?.cancel();
    this.round = undefined;
  }

  private show(view: View): void {
    this.view = view;
    this.onView(view);
  }
}
