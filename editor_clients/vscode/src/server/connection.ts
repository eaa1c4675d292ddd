import type { CancellationToken, Event } from "vscode-jsonrpc/node";
import type { DidChange, Methods } from "../protocol";

export type ServerState = "starting" | "running" | "restarting" | "missing" | "failed";

export interface RequestOptions {
  cancellation?: CancellationToken;
  onProgress?: (message: string) => void;
}

/** What the rest of the client needs from the server. It is free of `vscode`, so its users can be unit-tested. */
export interface Connection {
  readonly state: ServerState;
  readonly onState: Event<void>;
  /** The server is running, but has not answered lately. */
  readonly isSilent: boolean;
  readonly onSilence: Event<void>;
  readonly onChange: Event<DidChange>;
  request<M extends keyof Methods>(
    method: M,
    params: Methods[M][0],
    options?: RequestOptions,
  ): Promise<Methods[M][1]>;
}

/** Whether there is no server, and none on its way. */
export function isDown({ state }: Connection): boolean {
  return state === "missing" || state === "failed";
}
