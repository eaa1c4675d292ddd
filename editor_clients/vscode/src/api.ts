import type { SessionRef } from "ctx-sidecar-client/protocol";
import type { Disposable } from "vscode";

/** What `activate` exports to other extensions. It only ever grows; docs/editors/vscode.md has an example. */
export interface Api {
  readonly version: 1;

  /** Shows this session in place of the one found for its kernel, until disposed. It need not exist yet. */
  bindSession(session: SessionRef): Disposable;

  /** Stores records, all or none. It waits for a starting server, and rejects with the server's reason. */
  record(records: object[]): Promise<void>;
}
