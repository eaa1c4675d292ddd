import assert from "node:assert/strict";
import { test } from "node:test";
import type { Row } from "ctx-sidecar-client/protocol";
import { destination, lineAt, nextSort, type Sort, visibleLines } from "../webview/tree/lines";

function row(id: string, tokens: number | null, ...children: Row[]): Row {
  return {
    id,
    label: id,
    note: "",
    cells: [{ tokens, text: "", share: null, precision: "tokenizer", method: "" }],
    part: null,
    children,
    isOpen: false,
    path: null,
    hasMore: false,
  };
}

const ROWS = [
  row("skills", null),
  row("tools", 30, row("bash", 10), row("read", 20)),
  row("chat", 5),
  row("unattributed", 99),
];
const order = (sort?: Sort) =>
  visibleLines(ROWS, () => true, sort)
    .map((line) => line.row.id)
    .join(" ");

test("sorting reaches every level, and leaves the unknown and the remainder last", () => {
  assert.equal(order(), "skills tools bash read chat unattributed");
  assert.equal(order({ by: 0, descending: true }), "tools read bash chat skills unattributed");
  assert.equal(order({ by: 0, descending: false }), "chat tools bash read skills unattributed");
  assert.equal(order({ by: "name", descending: true }), "tools read bash skills chat unattributed");
});

test("a third click on a heading gives back the server's order", () => {
  const first = nextSort(undefined, 0);
  const second = nextSort(first, 0);
  assert.deepEqual([first?.descending, second?.descending, nextSort(second, 0)], [true, false, undefined]);
});

test("keys move within the tree and stop at its ends", () => {
  const lines = visibleLines(ROWS, () => true);
  const from = (id: string, key: string) => {
    const line = lines.find((each) => each.row.id === id);
    return line && destination(lines, line, key)?.row.id;
  };
  assert.deepEqual(
    [
      from("tools", "ArrowRight"),
      from("read", "ArrowLeft"),
      from("skills", "ArrowUp"),
      from("bash", "PageDown"),
      from("bash", "Tab"),
    ],
    ["bash", "tools", "skills", "unattributed", undefined],
  );
});

test("the cursor falls back to the parent of a row that has gone", () => {
  const cursor = visibleLines(ROWS, () => true).find((line) => line.row.id === "read")?.key ?? "";
  assert.equal(
    lineAt(
      visibleLines(ROWS, () => false),
      cursor,
    )?.row.id,
    "tools",
  );
});
