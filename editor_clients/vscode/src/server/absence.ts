import type { ServerState } from "ctx-sidecar-client";

export interface Absence {
  text: string;
  detail: string;
}

export const INSTALL_HINT =
  "To install it, run “uv tool install .” or “pipx install .” in a checkout of ctx-sidecar.";

/** What to show in place of a figure. These are the few words that the server cannot supply. */
export const ABSENCE: Record<ServerState, Absence> = {
  stopped: { text: "context: stopped", detail: "The ctx-sidecar server has been stopped." },
  starting: { text: "context: starting", detail: "The ctx-sidecar server is starting." },
  running: { text: "context: reading", detail: "Reading the session…" },
  restarting: {
    text: "context: restarting",
    detail: "The ctx-sidecar server ended, and is being restarted.",
  },
  missing: { text: "context: no server", detail: `The ctx-sidecar server was not found. ${INSTALL_HINT}` },
  failed: {
    text: "context: server stopped",
    detail: "The ctx-sidecar server keeps ending. Its log may say why.",
  },
};

/** For a server that runs and does not answer. `text` goes before the last figure that it gave. */
export const SILENCE: Absence = {
  text: "not current",
  detail: "The ctx-sidecar server is not answering, so the session may have changed since.",
};
