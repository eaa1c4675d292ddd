import assert from "node:assert/strict";
import { test } from "node:test";
import { usage } from "../../typescript/test/support";
import { escapeIcons, escapeLinks, escapeMarkdown } from "../src/escape";
import { usageHover } from "../src/status/hover";

test("only what VS Code would draw as an icon is escaped", () => {
  assert.equal(escapeIcons("$(zap) $(sync~spin) $(a b) 5%"), "\\$(zap) \\$(sync~spin) $(a b) 5%");
});

test("Markdown, HTML and bare links become literal", () => {
  assert.equal(
    escapeMarkdown("[a](b) <i>|*_`\\ a://b 語"),
    "\\[a\\]\\(b\\) \\<i\\>\\|\\*\\_\\`\\\\ a\\:\\/\\/b 語",
  );
});

test("a folder's name survives the hover's link, however often it is decoded", () => {
  const session = { cwd: "/my (old) 100%25 #1" };
  const query = usageHover(usage(1), session).match(/openPanel\?([^\s()]+) /)?.[1] ?? "";
  assert.deepEqual(JSON.parse(decodeURIComponent(decodeURIComponent(query))), [session]);
});

test("a title forms no link in a notification", () => {
  assert.doesNotMatch(escapeLinks("[a](command:x) [b](https://c)"), /\]\(/);
});
