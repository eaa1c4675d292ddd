import assert from "node:assert/strict";
import { test } from "node:test";
import { Watch } from "../src/watch";
import { identity, ScriptedConnection, usage } from "./support";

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
  assert.deepEqual([watch.usage, watch.refusal], [undefined, undefined]);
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
  assert.equal(watch.refusal, "No such session.");
  server.push(usage(1), "another");
  await server.accept(usage(100));
  assert.deepEqual([watch.usage?.sample?.used, watch.refusal], [100, undefined]);
});

test("an answer about a branch that the session has left is dropped", async () => {
  const { server, watch } = start();
  await server.accept(usage(100));
  const [late, rewound] = [
    watch.ask("context/breakdown"),
    usage(50, { identity: identity({ branchId: "b2" }) }),
  ];
  server.push(rewound);
  await server.last("context/breakdown").answer({ identity: identity() });
  await server.last("context/usage").answer(rewound);
  assert.equal(await late, undefined);
});

test("an answer that is ahead of its push is kept, and the watch catches up", async () => {
  const { server, watch } = start();
  await server.accept(usage(100));
  const [early, switched] = [watch.ask("context/panel"), usage(100, { identity: identity({ model: "o3" }) })];
  await server.last("context/panel").answer({ identity: switched.identity });
  await server.last("context/usage").answer(switched);
  assert.deepEqual([(await early)?.identity?.model, watch.usage?.identity?.model], ["o3", "o3"]);
});

test("no figure is given as current while the server is silent", async () => {
  const [server, seen] = [new ScriptedConnection(), [] as unknown[]];
  new Watch(server, {}, (shown) => seen.push(shown?.sample?.used));
  await server.accept(usage(100));
  server.setSilent(true);
  server.setSilent(false);
  assert.deepEqual(seen, [100, undefined, 100]);
});
