import type { Action } from "../src/panel/messages";

declare function acquireVsCodeApi(): {
  postMessage(action: Action): void;
  /** What `setState` was last given, also after the window has been reloaded. */
  getState(): unknown;
  setState(state: object): void;
};

export const host = acquireVsCodeApi();

export function send(action: Action): void {
  host.postMessage(action);
}
