import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { OmpReporter } from "../src/omp";
import type { RecordParams, StateRecord } from "../src/protocol";
import { ScriptedConnection } from "./support";

function start() {
  const [server, kernel] = [new ScriptedConnection(), { sessionId: "s1" }];
  const reporter = new OmpReporter(server, { cwd: "/project", getState: async () => ({ ...kernel }) });

  /** The state that the message made it record, if any. */
  async function after(message: object): Promise<StateRecord | undefined> {
    const before = server.all("context/record").length;
    void reporter.heard(message);
    await setImmediate();
    const asked = server.all("context/record")[before];
    await asked?.answer({});
    return (asked?.params as RecordParams | undefined)?.records[0] as StateRecord | undefined;
  }
  return { server, kernel, reporter, after };
}

const done = (command: string, data?: object) => ({ type: "response", success: true, command, data });

test("only what may have changed something is reported, and never its own get_state", async () => {
  const { after } = start();
  const ignored = [done("get_state"), { type: "message_update" }, { ...done("set_model"), success: false }];
  for (const message of ignored) assert.equal(await after(message), undefined);
  for (const message of [{ type: "agent_end" }, done("set_model")]) assert.ok(await after(message));
});

test("a session is marked as opened when the kernel comes to it", async () => {
  const { kernel, after } = start();
  const opened = [];
  for (kernel.sessionId of ["s1", "s1", "s2", "s1"])
    opened.push((await after(done("switch_session")))?.opened);
  assert.deepEqual(opened, [true, false, true, true]);
});

test("other host tools are a change, and the same ones again are none", async () => {
  const { after } = start();
  const changes = [];
  for (const toolNames of [[], ["a", "b"], ["b", "a"], []]) {
    changes.push((await after(done("set_host_tools", { toolNames })))?.changed?.length);
  }
  assert.deepEqual(changes, [0, 1, 0, 1]);
});

test("a report that fails does not hold up the next", async () => {
  const { server, reporter } = start();
  const [first, second] = [assert.rejects(reporter.report(), /disk/), reporter.report()];
  await setImmediate();
  assert.equal(server.all("context/record").length, 1);
  await server.last("context/record").refuse("The disk is full.");
  await server.last("context/record").answer({});
  assert.deepEqual(await Promise.all([first, second]), [undefined, { kernel: "omp", id: "s1" }]);
});
