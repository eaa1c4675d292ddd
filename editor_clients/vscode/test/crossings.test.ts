import assert from "node:assert/strict";
import { test } from "node:test";
import type { Level } from "ctx-sidecar-client/protocol";
import { identity, usage } from "../../typescript/test/support";
import { Crossings } from "../src/status/crossings";

function at(level: Level, sessionId = "s1") {
  const plain = usage(100, { identity: identity({ sessionId }) });
  return { ...plain, display: { ...plain.display, level } };
}

test("each level is news once, and only on the way up", () => {
  const crossings = new Crossings();
  const levels: Level[] = ["ok", "warning", "ok", "warning", "critical", "warning", "critical"];
  assert.deepEqual(
    levels.map((level) => crossings.isNew(at(level))),
    [false, true, false, false, true, false, false],
  );
});

test("a session that is first seen full has crossed nothing", () => {
  const crossings = new Crossings();
  assert.deepEqual([crossings.isNew(at("ok")), crossings.isNew(at("critical", "s2"))], [false, false]);
});
