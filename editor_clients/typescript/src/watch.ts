import type { Disposable } from "vscode-jsonrpc/node";
import type { Connection, RequestOptions } from "./connection";
import { messageOf } from "./errors";
import { sameIdentity } from "./identity";
import type { Answer, Methods, SessionRef, Usage } from "./protocol";

type AboutSession = { [M in keyof Methods]: Methods[M][1] extends Answer ? M : never }[keyof Methods];

export interface WatchOptions {
  /** The status item's text names the session by its title, which can be prompt text. */
  withTitle?: boolean;
}

/** One session's usage, kept current by the server's pushes and across its restarts. */
export class Watch {
  /** Undefined whenever no server is running. While the connection is silent, it may be out of date. */
  usage?: Usage;
  /** Why the server will not follow this session. */
  refusal?: string;

  private subscriptionId?: string;
  /** Grows when answers still on their way become worthless. */
  private epoch = 0;
  private readonly listeners: Disposable[];

  constructor(
    private readonly connection: Connection,
    readonly session: SessionRef,
    private readonly onUpdate: (usage?: Usage) => void,
    private readonly options: WatchOptions = {},
  ) {
    this.listeners = [
      connection.onState(() => {
        this.subscriptionId = undefined;
        void this.subscribe();
        this.update(undefined);
      }),
      connection.onSilence(() => this.tell()),
      connection.onChange(({ subscriptionId, usage }) => {
        if (subscriptionId === this.subscriptionId) this.update(usage);
        else this.retry();
      }),
    ];
    void this.subscribe();
  }

  /** Asks about this session. It gives nothing if the session, branch or model has become another meanwhile. */
  async ask<M extends AboutSession>(
    method: M,
    params?: Omit<Methods[M][0], "session">,
    options?: RequestOptions,
  ): Promise<Methods[M][1] | undefined> {
    const asked = { ...params, session: this.session } as Methods[M][0];
    const answer = await this.connection.request(method, asked, options);
    if (!sameIdentity(answer.identity, this.usage?.identity)) await this.catchUp();
    return sameIdentity(answer.identity, this.usage?.identity) ? answer : undefined;
  }

  /** Asks again for a session that was refused: an agent may name its session before writing any of it. */
  retry(): void {
    if (this.refusal) void this.subscribe();
  }

  /** For when another answer shows that the session has moved on, in case the push about it was missed. */
  async catchUp(): Promise<void> {
    const { epoch, usage: before } = this;
    const usage = await this.connection.request("context/usage", this.params);
    const untouched = epoch === this.epoch && before === this.usage;
    if (untouched && !sameIdentity(usage.identity, before?.identity)) this.update(usage);
  }

  dispose(): void {
    this.epoch++;
    for (const listener of this.listeners) listener.dispose();
    if (this.subscriptionId) this.unsubscribe(this.subscriptionId);
  }

  private get params() {
    return { session: this.session, ...this.options };
  }

  private async subscribe(): Promise<void> {
    const epoch = ++this.epoch;
    if (this.connection.state !== "running") return;
    try {
      const answer = await this.connection.request("context/subscribe", this.params);
      if (epoch !== this.epoch) return this.unsubscribe(answer.subscriptionId);
      this.subscriptionId = answer.subscriptionId;
      this.update(answer.usage);
    } catch (error) {
      if (epoch === this.epoch) this.update(undefined, messageOf(error));
    }
  }

  private unsubscribe(subscriptionId: string): void {
    // The id means nothing to the next server, and a failure leaves only pushes that nobody hears.
    if (this.connection.state !== "running") return;
    this.connection.request("context/unsubscribe", { subscriptionId }).catch(() => {});
  }

  private update(usage: Usage | undefined, refusal?: string): void {
    this.usage = usage;
    this.refusal = refusal;
    this.tell();
  }

  private tell(): void {
    this.onUpdate(this.connection.isSilent ? undefined : this.usage);
  }
}
