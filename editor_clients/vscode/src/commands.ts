/** The ids under which package.json contributes the commands. */
export const Command = {
  openPanel: "ctxSidecar.openPanel",
  pickSession: "ctxSidecar.pickSession",
  showOverview: "ctxSidecar.showOverview",
  showMachineOverview: "ctxSidecar.showMachineOverview",
  setUp: "ctxSidecar.setUp",
  restartServer: "ctxSidecar.restartServer",
  showLog: "ctxSidecar.showLog",
} as const;
