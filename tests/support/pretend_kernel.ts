// Stands in for a kernel, so that the capture extension can be given any event and payload.

import capture, {
  type Context,
  type Kernel,
  type KernelEvent,
} from "../../ctx_sidecar/kernels/pi_family/capture.ts";

export type Emit = (name: string, event?: KernelEvent) => Promise<unknown>;

/** Loads the extension as pi would, for the session "s1". Returns the way to raise an event. */
export function pretendKernel(dataFolder: string, api: string): Emit {
  const handlers = new Map<string, Parameters<Kernel["on"]>[1]>();
  const tools = Array.from({ length: 12 }, (_, number) => ({
    name: `tool${number}`,
    description: "It does one thing. ".repeat(100),
  }));
  const kernel: Kernel = {
    on: (name, handler) => handlers.set(name, handler),
    getActiveTools: () => tools.map((tool) => tool.name),
    getAllTools: () => tools,
  };
  const ctx: Context = {
    mode: "rpc",
    hasUI: true,
    model: { id: "alpha", provider: "stub", api, contextWindow: 1_000_000 },
    modelRegistry: { getAvailable: () => [] },
    sessionManager: {
      getCwd: () => dataFolder,
      getSessionId: () => "s1",
      getSessionFile: () => `${dataFolder}/s1.jsonl`,
      getLeafId: () => "0000cafe",
    },
    isIdle: () => false,
    getSystemPrompt: () => "Be brief.",
  };
  capture(kernel, { kernel: "pi", dataFolder });
  return async (name, event = {}) => handlers.get(name)?.(event, ctx);
}
