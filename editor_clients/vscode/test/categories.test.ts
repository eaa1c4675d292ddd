import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { identity, ScriptedConnection, usage } from "../../typescript/test/support";
import { Categories } from "../src/status/categories";

async function counted(t: TestContext) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const server = new ScriptedConnection();
  const categories = new Categories(server, { cwd: "/project" }, () => {});
  categories.follow(usage(100));
  t.mock.timers.runAll();
  await server.last("context/breakdown").answer({ identity: identity(), request: { id: "r100" } });
  return { server, categories };
}

test("a tool loop is not recounted until it ends, and the old count says that it is old", async (t) => {
  const { server, categories } = await counted(t);
  assert.equal(categories.counted?.isLatest, true);
  for (let used = 101; used < 150; used++) {
    categories.follow(usage(used, { activity: "working" }));
    t.mock.timers.tick(2000);
  }
  assert.deepEqual([server.all("context/breakdown").length, categories.counted?.isLatest], [1, false]);
  categories.follow(usage(150));
  t.mock.timers.tick(2000);
  assert.equal(server.all("context/breakdown").length, 2);
});

test("another branch's categories are dropped, also when they arrive late", async (t) => {
  const { server, categories } = await counted(t);
  categories.follow(usage(200));
  t.mock.timers.runAll();
  categories.follow(usage(50, { identity: identity({ branchId: "b2" }) }));
  await server.last("context/breakdown").answer({ identity: identity(), request: { id: "r200" } });
  assert.equal(categories.counted, undefined);
});
