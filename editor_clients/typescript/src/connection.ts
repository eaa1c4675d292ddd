import type { CancellationToken, Event } from "vscode-jsonrpc/node";
import type { DidChange, Methods } from "./protocol";

export type ServerState = "stopped" | "starting" | "running" | "restarting" | "missing" | "failed";

export interface RequestOptions {
  cancellation?: CancellationToken;
  onProgress?: (message: string) => void;
}

/** What a watch or a reporter needs of `SidecarClient`. */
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

/** Whether the server is wanted, and neither there nor on its way. */
export function isDown({ state }: Connection): boolean {
  return state === "missing" || state === "failed";
}
