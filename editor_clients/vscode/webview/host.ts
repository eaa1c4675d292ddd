import type { Action } from "../src/panel/messages";

declare function acquireVsCodeApi(): { postMessage(action: Action): void };

const host = acquireVsCodeApi();

export function send(action: Action): void {
  host.postMessage(action);
}
