// An editor on the Agent Client Protocol SDK's own client: `node acp_editor.ts SDK VERSION COMMAND...`.
// It sends the agent each {method, params} on its stdin, and prints each answer and update.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";

type Choices = { params: { options: { optionId: string; kind: string }[] } };
type Context = { request(method: string, params: unknown): Promise<unknown> };

const [sdk, version, program = "", ...words] = process.argv.slice(2);
const acp = await import(`${sdk}/dist/v${version}/stable/acp.js`);
const agent = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
const print = (message: unknown) => console.log(JSON.stringify(message));

await acp
  .client({ name: "ctx-sidecar-tests" })
  .onNotification("session/update", ({ params }: { params: unknown }) => print(params))
  .onRequest("session/request_permission", ({ params }: Choices) => {
    const optionId = params.options.find(({ kind }) => kind === "allow_once")?.optionId;
    return { outcome: { outcome: "selected", optionId } };
  })
  .connectWith(
    acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)),
    async (context: Context) => {
      for await (const line of createInterface({ input: process.stdin })) {
        const { method, params } = JSON.parse(line);
        const answer = await context.request(method, params).then(
          (result) => ({ result }),
          (error) => ({ error: `${error} ${JSON.stringify(error.data)}` }),
        );
        print(answer);
      }
    },
  );
