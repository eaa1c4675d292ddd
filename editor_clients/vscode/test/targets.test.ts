import assert from "node:assert/strict";
import { test } from "node:test";
import { identity, usage } from "../../typescript/test/support";
import { chooseTargets, type Folder } from "../src/sessions/targets";

function folder(name: string, kernel?: string, ...others: string[]): Folder {
  const otherActive = others.map((other) => ({ kernel: other, id: "x" }));
  return {
    name,
    cwd: `/${name}`,
    usage: usage(1, { identity: kernel ? identity({ kernel }) : null, otherActive }),
  };
}

test("each active kernel has one item, whichever wrote last", () => {
  const targets = chooseTargets([folder("a", "pi", "codex", "pi")], []);
  assert.deepEqual(targets, chooseTargets([folder("a", "codex", "pi")], []));
  assert.deepEqual(
    targets.map(({ session }) => session.kernel),
    ["codex", "pi"],
  );
});

test("of several folders, those with a session are shown by name", () => {
  assert.deepEqual(chooseTargets([folder("a"), folder("b", "pi")], []), [
    { session: { kernel: "pi", cwd: "/b" }, folderName: "b" },
  ]);
});

test("with no session anywhere, one item says so", () => {
  assert.deepEqual(chooseTargets([folder("a"), folder("b")], []), [{ session: { cwd: "/a" } }]);
});

test("a bound session replaces its kernel's item, and a pinned one replaces all", () => {
  const folders = [folder("a", "pi", "codex")];
  const bound = { kernel: "pi", id: "mine" };
  const pinned = { kernel: "omp", id: "old" };
  assert.deepEqual(
    chooseTargets(folders, [bound]).map(({ session }) => session),
    [bound, { kernel: "codex", cwd: "/a" }],
  );
  assert.deepEqual(chooseTargets(folders, [bound], pinned), [{ session: pinned, pinned: true }]);
});
