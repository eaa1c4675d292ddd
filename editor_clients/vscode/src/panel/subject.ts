import type { Connection, Watch } from "ctx-sidecar-client";
import type { SessionRef, Usage } from "ctx-sidecar-client/protocol";
import { watchTitled } from "../sessions/watch";

/**
 * Which session the panel is about. It never changes agent. It moves to that agent's next session only
 * once the one on screen is no longer active; until then it stays, and the reader is offered the other.
 */
export class Subject {
  private followed: Watch;
  private held?: Watch;

  constructor(
    private readonly connection: Connection,
    session: SessionRef,
    public sessionId: string | undefined,
    private readonly onUpdate: () => void,
  ) {
    this.followed = watchTitled(connection, session, () => this.follow());
  }

  /** What is followed. It names the agent as soon as that is known. */
  get session(): SessionRef {
    return this.followed.session;
  }

  /** Of the session on screen. */
  get watch(): Watch {
    return this.held ?? this.followed;
  }

  /** Of the session that the user is at, if that is another. */
  get elsewhere(): Usage | undefined {
    return this.held && this.followed.usage?.identity ? this.followed.usage : undefined;
  }

  /** Goes to the session that the user is at. */
  moveOn(): void {
    this.release();
    this.sessionId = undefined;
    this.follow();
  }

  dispose(): void {
    this.release();
    this.followed.dispose();
  }

  private follow(): void {
    const { session, usage } = this.followed;
    if (usage?.identity) {
      const { kernel, sessionId } = usage.identity;
      if (!session.kernel && !session.id && !session.path) {
        this.followed.dispose();
        this.followed = watchTitled(this.connection, { ...session, kernel }, () => this.follow());
      } else if (sessionId === this.sessionId) {
        this.release();
      } else if (!this.held) {
        const shown = usage.otherActive.find(
          (other) => other.kernel === kernel && other.id === this.sessionId,
        );
        if (shown) this.held = watchTitled(this.connection, { ...session, ...shown }, this.onUpdate);
        else this.sessionId = sessionId;
      }
    }
    this.onUpdate();
  }

  private release(): void {
    this.held?.dispose();
    this.held = undefined;
  }
}
