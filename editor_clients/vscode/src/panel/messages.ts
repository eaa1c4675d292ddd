/** What the extension and its webview say to each other. */

import type { Panel, PanelParams, PartRef } from "../protocol";

/** What the reader has chosen to see. */
export type PanelQuery = Required<Pick<PanelParams, "request" | "by" | "filter">>;

/** All that the webview draws. */
export interface View {
  query: PanelQuery;
  /** Left out when no figure can be vouched for; `message` then says why. */
  panel?: Panel;
  message?: string;
  /** Set while the reader waits for an answer that will replace `panel`. */
  progress?: string;
}

export type Action =
  | { type: "ready" }
  | { type: "query"; change: Partial<PanelQuery> }
  | { type: "openPart"; part: PartRef; label: string }
  | { type: "setUp"; kernel: string }
  | { type: "pickSession" };
