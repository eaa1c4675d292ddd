import assert from "node:assert/strict";
import { test } from "node:test";
import type { ChartPoint } from "ctx-sidecar-client/protocol";
import { band, buckets, destination } from "../webview/timeline/geometry";

function point(input: number, changes: Partial<ChartPoint> = {}): ChartPoint {
  return { requestId: "r", input, cached: null, mark: null, text: "", number: 1, stack: null, ...changes };
}

test("at any width, each request is in one bucket, which shows its largest", () => {
  const points = Array.from({ length: 97 }, (_, index) => point((index * 37) % 101));
  for (let width = 1; width <= 120; width++) {
    const runs = buckets(points, 0, points.length, width);
    assert.ok(runs.length <= width);
    assert.deepEqual(
      runs.flatMap(({ start, end }) => points.slice(start, end)),
      points,
    );
    for (const { start, end, peak } of runs) {
      assert.equal(points[peak]?.input, Math.max(...points.slice(start, end).map(({ input }) => input)));
    }
  }
});

test("a bar is as high as the provider's total, whatever its layers come to", () => {
  const bands = (stack: number[] | null) => [0, 1, 2].map((layer) => band(point(100, { stack }), layer, 2));
  assert.deepEqual(bands([70, 50]).flat(), [0, 70, 70, 100, 100, 100]);
  assert.deepEqual(bands(null).flat(), [0, 0, 0, 0, 0, 100]);
});

test("with Shift an arrow goes to the next mark, or to the end", () => {
  const points = [point(1), point(1), point(1, { mark: "compaction" }), point(1), point(1)];
  const from = (index: number, key: string) => destination(points, index, key, true);
  assert.deepEqual([from(0, "ArrowRight"), from(2, "ArrowRight"), from(2, "ArrowLeft")], [2, 4, 0]);
});
