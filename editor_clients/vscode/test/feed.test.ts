import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { PanelFeed } from "../src/panel/feed";
import { identity, ScriptedConnection, usage } from "./support";

async function start(t: TestContext) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const server = new ScriptedConnection();
  const feed = new PanelFeed(server, { cwd: "/project" }, () => {});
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
    assert.deepEqual({ panel: feed.view.panel }, { panel: undefined });
    await answer(identity(change));
    assert.deepEqual(feed.view.panel?.identity, identity(change));
  });
}

test("an answer that is ahead of the pushes is not shown until the usage agrees", async (t) => {
  const { server, feed, answer } = await start(t);
  const moved = identity({ branchId: "b2" });
  await answer(moved);
  assert.deepEqual({ panel: feed.view.panel }, { panel: undefined });
  await server.last("context/usage").answer(usage(50, { identity: moved }));
  await answer(moved);
  assert.deepEqual(feed.view.panel?.identity, moved);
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

test("a chosen request outlasts a new turn but not a branch switch", async (t) => {
  const { server, feed } = await start(t);
  feed.ask({ request: { id: "r1" }, by: "kind" });
  server.push(usage(200));
  assert.deepEqual(feed.view.query.request, { id: "r1" });
  server.push(usage(50, { identity: identity({ branchId: "b2" }) }));
  assert.deepEqual(feed.view.query, { request: "latest", by: "kind", filter: "" });
});

test("a refusal or a crash replaces the figures with the reason", async (t) => {
  const { server, feed, answer } = await start(t);
  await answer();
  feed.ask({ request: "first" });
  await server.last("context/panel").refuse("The session cannot be read.");
  assert.deepEqual([feed.view.panel, feed.view.message], [undefined, "The session cannot be read."]);
  server.become("restarting");
  assert.match(feed.view.message ?? "", /being restarted/);
});
