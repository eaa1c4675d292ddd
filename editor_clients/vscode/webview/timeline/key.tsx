import type { Chart } from "ctx-sidecar-client/protocol";
import { band } from "./geometry";
import { MARKS, MarkSign } from "./marks";

/** Names only what the chart holds. */
export function Key({ chart: { points, layers } }: { chart: Chart }) {
  const fills = [...layers, { id: "unknown", label: "Not broken down" }].filter((_, layer) =>
    points.some((point) => {
      const [from, to] = band(point, layer, layers.length);
      return to > from;
    }),
  );
  return (
    <ul class="key">
      {fills.map(({ id, label }) => (
        <li key={id}>
          <span class="swatch" data-fill={id} />
          {label}
        </li>
      ))}
      {MARKS.filter(({ id }) => points.some(({ mark }) => mark === id)).map(({ id, name, shape }) => (
        <li key={id}>
          <MarkSign id={id} shape={shape} />
          {name}
        </li>
      ))}
    </ul>
  );
}
