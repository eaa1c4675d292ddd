import assert from "node:assert/strict";
import { test } from "node:test";
import { identity, ScriptedConnection, usage } from "../../typescript/test/support";
import { Subject } from "../src/panel/subject";

const SECOND = identity({ sessionId: "s2" });

async function start() {
  const server = new ScriptedConnection();
  const subject = new Subject(server, { kernel: "pi", cwd: "/project" }, undefined, () => {});
  await server.accept(usage(100));
  return { server, subject };
}

test("a folder's panel keeps to the agent that it first finds", async () => {
  const server = new ScriptedConnection();
  new Subject(server, { cwd: "/project" }, undefined, () => {});
  await server.accept(usage(100));
  const session = { cwd: "/project", kernel: "pi" };
  assert.deepEqual(server.last("context/subscribe").params, { session, withTitle: true });
});

test("it stays on a session that is still active, until the reader moves on", async () => {
  const { server, subject } = await start();
  server.push(usage(200, { identity: SECOND, otherActive: [{ kernel: "pi", id: "s1" }] }));
  await server.accept(usage(100), "2");
  assert.deepEqual([subject.watch.usage?.sample?.used, subject.elsewhere?.sample?.used], [100, 200]);
  subject.moveOn();
  assert.deepEqual([subject.sessionId, subject.elsewhere], ["s2", undefined]);
});

test("it follows the agent from a session that has ended", async () => {
  const { server, subject } = await start();
  server.push(usage(200, { identity: SECOND }));
  assert.deepEqual([subject.sessionId, subject.watch.usage?.sample?.used], ["s2", 200]);
});
