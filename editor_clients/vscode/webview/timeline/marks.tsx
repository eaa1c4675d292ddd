import type { ChartPoint } from "ctx-sidecar-client/protocol";
import type { Bucket } from "./geometry";

/** Each shape is drawn round its centre. The weightiest comes first. */
export const MARKS = [
  { id: "compaction", name: "Compaction", shape: "m-4-3h8l-4 7z" },
  { id: "untracedFall", name: "Fell with no trace", shape: "m-3.5-2.5h7l-3.5 6z" },
  { id: "modelChange", name: "Model change", shape: "m0-4l4 4-4 4-4-4z" },
  { id: "cacheBreak", name: "Cache break", shape: "m-2.5-2.5l5 5m0-5l-5 5" },
];

const ROOM = 7;

/** The lane above the bars. Where marks would overlap, the weightier one is drawn. */
export function Marks({
  points,
  columns,
  pitch,
}: {
  points: ChartPoint[];
  columns: Bucket[];
  pitch: number;
}) {
  const taken: number[] = [];
  const paths = MARKS.map(({ id, shape }) => {
    let path = "";
    for (const [index, { start, end }] of columns.entries()) {
      const x = (index + 0.5) * pitch;
      if (!points.slice(start, end).some(({ mark }) => mark === id)) continue;
      if (taken.some((other) => Math.abs(other - x) < ROOM)) continue;
      taken.push(x);
      path += `M${x.toFixed(1)} 7${shape}`;
    }
    return path && <path key={id} data-mark={id} d={path} />;
  });
  return (
    <svg class="marks" aria-hidden="true">
      {paths}
    </svg>
  );
}

export function MarkSign({ id, shape }: { id: string; shape: string }) {
  return (
    <svg class="swatch" viewBox="0 0 12 12" aria-hidden="true">
      <path data-mark={id} d={`M6 6${shape}`} />
    </svg>
  );
}
