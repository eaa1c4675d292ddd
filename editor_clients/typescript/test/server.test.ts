import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { Crashes } from "../src/crashes";
import { candidates, isProgram } from "../src/locate";

const posix = { skip: process.platform === "win32" };
const home = "/home/me";

test("PATH comes before the tool folders, and its relative entries are left out", posix, () => {
  const found = candidates("", { home, env: { PATH: ".:/usr/bin::bin", PIPX_BIN_DIR: "/pipx" } });
  assert.deepEqual(found.slice(0, 3), [
    "/usr/bin/ctx-sidecar",
    "/pipx/ctx-sidecar",
    "/home/me/.local/bin/ctx-sidecar",
  ]);
});

test("a setting is the only candidate", posix, () => {
  assert.deepEqual(candidates("~/bin/meter", { home, env: { PATH: "/usr/bin" } }), ["/home/me/bin/meter"]);
});

test("a relative setting needs a trusted workspace", posix, () => {
  assert.deepEqual(candidates(".venv/meter", { home, env: {}, workspace: "/project" }), [
    "/project/.venv/meter",
  ]);
  assert.deepEqual(candidates(".venv/meter", { home, env: {} }), []);
});

test("a folder is not a program", () => {
  assert.deepEqual([isProgram(process.execPath), isProgram(tmpdir())], [true, false]);
});

test("restarts slow down, end at the fifth quick crash, and begin anew after a calm spell", () => {
  const crashes = new Crashes();
  const delays = [0, 1, 2, 3, 4, 600].map((second) => crashes.add(second * 1000));
  assert.deepEqual(delays, [500, 1000, 2000, 4000, undefined, 500]);
});
