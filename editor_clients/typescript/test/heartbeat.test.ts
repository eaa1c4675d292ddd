import assert from "node:assert/strict";
import { test } from "node:test";
import { Heartbeat } from "../src/heartbeat";
import { ScriptedConnection } from "./support";

test("a server is silent from an unanswered ping until any answer", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const server = new ScriptedConnection();
  const changes: boolean[] = [];
  const heartbeat: Heartbeat = new Heartbeat(
    () => server.request("context/ping", {}),
    () => changes.push(heartbeat.isSilent),
  );
  t.mock.timers.tick(2000);
  await server.last("context/ping").answer({});
  t.mock.timers.tick(2000);
  assert.deepEqual(changes, []);

  t.mock.timers.tick(2000);
  t.mock.timers.tick(60_000);
  await server.last("context/ping").refuse("No such method");
  assert.deepEqual([changes, server.all("context/ping").length], [[true, false], 2]);
});
