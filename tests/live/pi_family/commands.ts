// Commands that let a test do over RPC what a user does in the terminal.

type Context = {
  modelRegistry: { find(provider: string, id: string): unknown };
  navigateTree(id: string, options: object): Promise<unknown>;
  reload(): Promise<void>;
};
type Command = { handler(argument: string, ctx: Context): Promise<unknown> };
type Kernel = {
  on(name: string, handler: (event: { prompt: string }) => unknown): void;
  registerCommand(name: string, command: Command): void;
  registerVirtualModel?(model: object): void;
  setActiveTools(names: string[]): unknown;
};

export default function commands(kernel: Kernel): void {
  const add = (name: string, handler: Command["handler"]) => kernel.registerCommand(name, { handler });
  add("test-goto", (id, ctx) => ctx.navigateTree(id, { summarize: false }));
  add("test-reload", (_, ctx) => ctx.reload());
  add("test-tools", async (names) => kernel.setActiveTools(names.split(",")));
  kernel.registerVirtualModel?.({
    provider: "stub-chat",
    id: "router",
    name: "router",
    route: (_: unknown, ctx: Context) => ({
      model: ctx.modelRegistry.find("stub-anthropic", "gamma"),
      thinkingLevel: "off",
    }),
  });
  kernel.on("before_agent_start", ({ prompt }) =>
    prompt.startsWith("As a pirate") ? { systemPrompt: "For this run, speak as a pirate." } : undefined,
  );
}
