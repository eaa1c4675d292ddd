/** What the extension and its webview say to each other. */

import type { Panel, PanelParams, PartRef, SessionRef, Usage } from "ctx-sidecar-client/protocol";

/** What the reader has chosen to see. */
export type PanelQuery = Required<Pick<PanelParams, "request" | "by" | "filter" | "more">>;

/** All that the extension needs to bring a panel back after the window is reloaded. */
export interface Bookmark {
  /** What the reader asked to follow. */
  session: SessionRef;
  /** The session that was on screen. */
  sessionId?: string;
  query: PanelQuery;
}

/** A panel, and the query that it answers. */
export interface Counted {
  panel: Panel;
  query: PanelQuery;
}

/** All that the webview draws. */
export interface View extends Bookmark {
  /** The newest word on the session. Left out when no server vouches for it. */
  live?: Pick<Usage, "display" | "setup" | "status">;
  /** It stays while it is out of date, so that the reader keeps their place. */
  counted?: Counted;
  /** The session has changed since it was counted, and a new count is due. */
  isBehind: boolean;
  /** Why nothing on screen can be vouched for, or why there is nothing. */
  doubt?: string;
  /** Set while the reader waits for a count. */
  progress?: string;
  /** The status of the session that the user has moved to, while the panel stays on this one. */
  elsewhere?: string;
}

/** A long session's count is large, so it is sent only when it has changed. */
export type Update = View & { keepsCount?: true };

export type Action =
  | { type: "ready" }
  | { type: "query"; change: Partial<PanelQuery> }
  | { type: "openPart"; part: PartRef; label: string }
  | { type: "openFile"; path: string }
  | { type: "setUp"; kernel: string }
  | { type: "moveOn" }
  | { type: "pickSession" }
  | { type: "showOverview" };
