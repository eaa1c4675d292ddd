import type { SidecarClient } from "ctx-sidecar-client";
import * as vscode from "vscode";
import { showFailure } from "./failure";

/** Runs the server's setup for a kernel, after showing what it would change. */
export class Setup {
  private isAsking = false;

  constructor(private readonly server: SidecarClient) {}

  /** `inUse` are the kernels to choose from, or to offer first. A call while one is open does nothing. */
  async run(inUse: string[]): Promise<void> {
    if (this.isAsking) return;
    this.isAsking = true;
    try {
      const kernel = await this.pickKernel(inUse);
      if (kernel) await this.install(kernel);
    } catch (error) {
      await showFailure("Capture was not set up.", error);
    } finally {
      this.isAsking = false;
    }
  }

  private async pickKernel(inUse: string[]): Promise<string | undefined> {
    const kernels = await this.server.setupKernels();
    const likely = kernels.filter((kernel) => inUse.includes(kernel));
    if (likely.length === 1) return likely[0];
    const items = [
      ...likely.map((label) => ({ label, description: "in use here" })),
      ...kernels.filter((kernel) => !likely.includes(kernel)).map((label) => ({ label })),
    ];
    const placeHolder = "Set up capture for which agent? Those not listed need none";
    return (await vscode.window.showQuickPick(items, { placeHolder }))?.label;
  }

  private async install(kernel: string): Promise<void> {
    const { changes } = await this.server.request("context/setup", { kernel, dryRun: true });
    if (changes.length === 0) {
      void vscode.window.showInformationMessage("Capture is already set up. Restart the agent to load it.");
      return;
    }
    const detail = changes.map(({ path, summary }) => `${path}\n${summary}`).join("\n\n");
    const question = `Set up capture for ${kernel}?`;
    if (!(await vscode.window.showInformationMessage(question, { modal: true, detail }, "Set Up"))) return;
    await this.server.request("context/setup", { kernel });
    void vscode.window.showInformationMessage("Capture is set up. It begins when the agent next starts.");
  }
}
