import { setImmediate } from "node:timers/promises";
import { Emitter } from "vscode-jsonrpc/node";
import type { Connection, RequestOptions, ServerState } from "../src/connection";
import type { DidChange, ErrorKind, Identity, Methods, Usage } from "../src/protocol";

interface Asked {
  method: string;
  params: object;
  options?: RequestOptions;
  answer(result: unknown): Promise<void>;
  refuse(message: string, kind?: ErrorKind): Promise<void>;
}

/** A server whose answers the test gives by hand, in any order. */
export class ScriptedConnection implements Connection {
  state: ServerState = "running";
  private readonly stateChanged = new Emitter<void>();
  isSilent = false;
  private readonly silenceChanged = new Emitter<void>();
  readonly onSilence = this.silenceChanged.event;
  private readonly changed = new Emitter<DidChange>();
  readonly onState = this.stateChanged.event;
  readonly onChange = this.changed.event;
  private readonly requests: Asked[] = [];

  request<M extends keyof Methods>(
    method: M,
    params: object,
    options?: RequestOptions,
  ): Promise<Methods[M][1]> {
    return new Promise((resolve, reject) => {
      const answer = (result: unknown) => setImmediate(resolve(result as Methods[M][1]));
      const refuse = (message: string, kind?: ErrorKind) =>
        setImmediate(reject(Object.assign(new Error(message), { data: { kind } })));
      this.requests.push({ method, params, options, answer, refuse });
    });
  }

  all(method: keyof Methods): Asked[] {
    return this.requests.filter((asked) => asked.method === method);
  }

  last(method: keyof Methods): Asked {
    const asked = this.all(method).at(-1);
    if (!asked) throw new Error(`${method} was never asked`);
    return asked;
  }

  accept(first: Usage, subscriptionId = "1"): Promise<void> {
    return this.last("context/subscribe").answer({ subscriptionId, usage: first });
  }

  push(next: Usage, subscriptionId = "1"): void {
    this.changed.fire({ subscriptionId, reasons: ["sample"], usage: next });
  }

  setSilent(isSilent: boolean): void {
    this.isSilent = isSilent;
    this.silenceChanged.fire();
  }

  become(state: ServerState): void {
    this.state = state;
    this.stateChanged.fire();
  }
}

export function identity(changes: Partial<Identity> = {}): Identity {
  return {
    kernel: "pi",
    sessionId: "s1",
    provider: null,
    model: "gpt-4o",
    branchId: "b1",
    leafId: null,
    basis: "transcript",
    ...changes,
  };
}

export function usage(used: number, changes: Partial<Usage> = {}): Usage {
  return {
    identity: identity(),
    revision: 1,
    status: "current",
    staleReasons: [],
    activity: "idle",
    problems: [],
    sample: {
      used,
      size: null,
      percent: null,
      model: "gpt-4o",
      requestId: `r${used}`,
      entryId: null,
      sampledAt: "2026-01-01T00:00:00Z",
      source: "provider",
    },
    assumed: null,
    compactAt: null,
    assumedCompactAt: null,
    next: null,
    latestRequest: null,
    otherActive: [],
    display: { text: `pi ${used} tokens`, tooltip: "", level: "ok", title: null, status: "current" },
    setup: null,
    ...changes,
  };
}
