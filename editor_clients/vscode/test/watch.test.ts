import assert from "node:assert/strict";
import { test } from "node:test";
import { Watch } from "../src/sessions/watch";
import { ScriptedConnection, usage } from "./support";

function start() {
  const server = new ScriptedConnection();
  return { server, watch: new Watch(server, { cwd: "/project" }, () => {}) };
}

test("a watch hears only its own subscription", async () => {
  const { server, watch } = start();
  await server.accept(usage(100));
  server.push(usage(200));
  server.push(usage(999), "another");
  assert.equal(watch.usage?.sample?.used, 200);
});

test("a crash takes the figure away until the next server gives one", async () => {
  const { server, watch } = start();
  await server.accept(usage(100));
  server.become("restarting");
  server.push(usage(150));
  assert.deepEqual([watch.usage, watch.absence.text], [undefined, "context: restarting"]);
  server.become("running");
  await server.accept(usage(200));
  assert.equal(watch.usage?.sample?.used, 200);
});

test("a subscription that is answered after its watch has gone is given back", async () => {
  const { server, watch } = start();
  watch.dispose();
  await server.accept(usage(100), "7");
  assert.equal(watch.usage, undefined);
  assert.deepEqual(server.last("context/unsubscribe").params, { subscriptionId: "7" });
});

test("a session that does not exist yet is asked for again when another changes", async () => {
  const { server, watch } = start();
  await server.last("context/subscribe").refuse("No such session.");
  assert.equal(watch.absence.detail, "No such session.");
  server.push(usage(1), "another");
  await server.accept(usage(100));
  assert.deepEqual([watch.usage?.sample?.used, watch.refusal], [100, undefined]);
});
