import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { identity, ScriptedConnection, usage } from "../../typescript/test/support";
import { PanelFeed } from "../src/panel/feed";

async function start(t: TestContext) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const server = new ScriptedConnection();
  const feed = new PanelFeed(server, { session: { kernel: "pi", cwd: "/project" } }, () => {});
  await server.accept(usage(100));
  const answer = async (whose = identity()) => {
    await server.last("context/panel").answer({ identity: whose });
    t.mock.timers.runAll();
  };
  return { server, feed, answer };
}

for (const change of [{ sessionId: "s2" }, { branchId: "b2" }, { model: "o3" }]) {
  test(`a late answer is dropped after a change of ${Object.keys(change)}`, async (t) => {
    const { server, feed, answer } = await start(t);
    const late = server.last("context/panel");
    server.push(usage(50, { identity: identity(change) }));
    await late.answer({ identity: identity() });
    assert.ok(late.options?.cancellation?.isCancellationRequested);
    assert.deepEqual([feed.view.counted], [undefined]);
    await answer(identity(change));
    assert.deepEqual(feed.view.counted?.panel.identity, identity(change));
  });
}

test("an answer that is ahead of the pushes is not shown until the usage agrees", async (t) => {
  const { server, feed, answer } = await start(t);
  const moved = identity({ branchId: "b2" });
  await answer(moved);
  assert.deepEqual([feed.view.counted], [undefined]);
  await server.last("context/usage").answer(usage(50, { identity: moved }));
  await answer(moved);
  assert.deepEqual(feed.view.counted?.panel.identity, moved);
});

test("a burst of pushes costs one more count", async (t) => {
  const { server, answer } = await start(t);
  for (let used = 101; used < 150; used++) server.push(usage(used));
  await answer();
  await answer();
  assert.equal(server.all("context/panel").length, 2);
});

test("a hidden panel asks nothing, and catches up when it is shown", async (t) => {
  const { server, feed, answer } = await start(t);
  await answer();
  feed.setVisible(false);
  server.push(usage(200));
  assert.equal(server.all("context/panel").length, 1);
  feed.setVisible(true);
  assert.equal(server.all("context/panel").length, 2);
});

test("a count is behind from the push until the answer to a later request", async (t) => {
  const { server, feed, answer } = await start(t);
  await answer();
  const seen = [feed.view.isBehind];
  server.push(usage(200));
  seen.push(feed.view.isBehind);
  server.push(usage(300));
  await answer();
  seen.push(feed.view.isBehind);
  await answer();
  assert.deepEqual([...seen, feed.view.isBehind], [false, true, true, false]);
});

test("a chosen request outlasts a rewind, unless that leaves it behind", async (t) => {
  const { server, feed } = await start(t);
  feed.ask({ request: { id: "r1" }, by: "kind" });
  server.push(usage(50, { identity: identity({ branchId: "b2" }) }));
  assert.deepEqual(feed.view.query.request, { id: "r1" });
  await server.last("context/panel").refuse("No such request.", "requestNotFound");
  assert.deepEqual(feed.view.query, { request: "latest", by: "kind", filter: "", more: [] });
  assert.equal(feed.view.doubt, undefined);
});

const DOUBTS: [RegExp, (server: ScriptedConnection) => unknown][] = [
  [/being restarted/, (server) => server.become("restarting")],
  [/not answering/, (server) => server.setSilent(true)],
  [/has changed/, (server) => server.push(usage(50, { identity: identity({ model: "o3" }) }))],
  [
    /cannot be read/,
    (server) => {
      server.push(usage(200));
      return server.last("context/panel").refuse("The session cannot be read.");
    },
  ],
];

for (const [reason, cause] of DOUBTS) {
  test(`the count stays, and is doubted: ${reason.source}`, async (t) => {
    const { server, feed, answer } = await start(t);
    await answer();
    const { counted, doubt } = feed.view;
    assert.ok(counted && !doubt);
    await cause(server);
    assert.equal(feed.view.counted, counted);
    assert.match(feed.view.doubt ?? "", reason);
  });
}

test("another session starts with no count and no chosen request", async (t) => {
  const { server, feed, answer } = await start(t);
  feed.ask({ request: { id: "r1" }, more: ["rest"] });
  await answer();
  server.push(usage(50, { identity: identity({ sessionId: "s2" }) }));
  const { counted, query } = feed.view;
  assert.deepEqual([counted, query.request, query.more], [undefined, "latest", []]);
});
