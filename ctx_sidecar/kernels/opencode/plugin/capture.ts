// ctx-sidecar capture plugin. `ctx-sidecar setup opencode` writes this file, and overwrites any edits.
//
// It runs inside opencode, and notes what the database leaves out: the window, and on opencode 2 each
// request as it is sent, on 1.x the system prompt and the built-in tools. It only watches: its hooks
// change nothing and never throw. The journal's format is in ctx-sidecar's docs/storage.md.

import { hooksForV1 } from "./v1.ts";
import { setUpV2 } from "./v2.ts";

// opencode 1.x takes every export for a plugin, so this is the only one.
export default { id: "ctx-sidecar", server: hooksForV1, setup: setUpV2 };
