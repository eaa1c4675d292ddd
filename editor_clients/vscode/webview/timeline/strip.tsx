import type { Chart } from "ctx-sidecar-client/protocol";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { band, bandsPath, buckets } from "./geometry";
import { Marks } from "./marks";

const WIDEST_BAR = 40;

interface Props {
  name: "whole" | "lens";
  chart: Chart;
  /** The requests to draw, by their places in `chart.points`. */
  range: [number, number];
  width: number;
  height: number;
  top: number;
  pointed: number;
  shown: number;
  onHover: (index: number | undefined) => void;
  onOpen: (index: number) => void;
  children?: ComponentChildren;
}

/** A run of requests as stacked bars. Where several share a pixel, the fullest stands for them. */
export function Strip(props: Props) {
  const { name, chart, range, width, height, top, pointed, shown, onHover, onOpen, children } = props;
  const { points, layers } = chart;
  const { columns, pitch, drawing } = useMemo(() => {
    const columns = buckets(points, ...range, width);
    const pitch = Math.min(WIDEST_BAR, width / columns.length);
    const peaks = columns.flatMap(({ peak }) => points[peak] ?? []);
    const fills = [...layers.map(({ id }) => id), "unknown"].map((id, layer) => {
      const bands = peaks.map((point) => band(point, layer, layers.length));
      const path = bandsPath(bands, { pitch, height, top });
      return path && <div key={id} class="layer" data-fill={id} style={{ clipPath: `path("${path}")` }} />;
    });
    return { columns, pitch, drawing: [fills, <Marks key="marks" {...{ points, columns, pitch }} />] };
  }, [chart, ...range, width, height, top]);

  function under({ clientX, currentTarget }: MouseEvent): number | undefined {
    const x = clientX - (currentTarget as HTMLElement).getBoundingClientRect().left;
    return columns[Math.max(0, Math.floor(x / pitch))]?.peak;
  }

  function cursor(kind: string, index: number) {
    const column = columns.findIndex(({ start, end }) => start <= index && index < end);
    return column >= 0 && <div class={kind} style={{ left: `${column * pitch}px`, width: `${pitch}px` }} />;
  }

  return (
    // biome-ignore lint/a11y: the timeline around it holds the focus and takes the keys
    <div
      class={`strip ${name}`}
      style={{ height: `${height}px` }}
      onMouseMove={(event) => onHover(under(event))}
      onMouseLeave={() => onHover(undefined)}
      onClick={(event) => {
        const index = under(event);
        if (index !== undefined) onOpen(index);
      }}
    >
      {children}
      {cursor("pointed", pointed)}
      {drawing}
      {cursor("shown", shown)}
    </div>
  );
}
