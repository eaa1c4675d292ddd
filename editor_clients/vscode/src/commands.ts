/** The ids under which package.json contributes the commands. */
export const Command = {
  openPanel: "ctxSidecar.openPanel",
  pickSession: "ctxSidecar.pickSession",
  setUp: "ctxSidecar.setUp",
  restartServer: "ctxSidecar.restartServer",
  showLog: "ctxSidecar.showLog",
} as const;
