import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Chart, ChartPoint } from "../src/protocol";
import { send } from "./host";

const MARKS: Record<string, { sign: string; name: string }> = {
  compaction: { sign: "▼", name: "Compaction" },
  untracedFall: { sign: "?", name: "Fell with no trace" },
  modelChange: { sign: "◆", name: "Model change" },
  cacheBreak: { sign: "✕", name: "Cache break" },
};

/** One bar for each request. The keyboard moves along them as along a list, and Enter opens one. */
export function Timeline({ chart, shownId }: { chart: Chart; shownId?: string }) {
  const { points } = chart;
  const [pointedId, setPointedId] = useState<string>();
  const list = useRef<HTMLDivElement>(null);
  const withId = (id?: string) => points.find(({ requestId }) => requestId === id);
  const pointed = withId(pointedId) ?? withId(shownId) ?? points.at(-1);
  const index = pointed ? points.indexOf(pointed) : 0;

  // A window far above every request would flatten the bars, so it joins the scale only once it is near.
  const peak = points.reduce((most, { input }) => Math.max(most, input), 1);
  const nearest = chart.compactAt ?? chart.window;
  const limit = nearest && nearest <= 2 * peak ? nearest : undefined;
  const limitName = chart.compactAt ? "Compacts at" : "Window";
  const top = Math.max(peak, limit ?? 0);

  // A long history scrolls sideways. It stays at its newest end unless the reader has moved away from there.
  const wasAtEnd =
    !list.current || list.current.scrollLeft + list.current.clientWidth + 2 >= list.current.scrollWidth;
  useLayoutEffect(() => {
    if (wasAtEnd && list.current) list.current.scrollLeft = list.current.scrollWidth;
  }, [points.length]);

  function onKeyDown(event: KeyboardEvent) {
    const moves: Record<string, number> = {
      ArrowLeft: index - 1,
      ArrowRight: index + 1,
      Home: 0,
      End: points.length - 1,
    };
    const to = moves[event.key];
    if (to !== undefined) {
      setPointedId((points[to] ?? pointed)?.requestId);
      list.current?.children[to]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (pointed && (event.key === "Enter" || event.key === " ")) {
      open(pointed);
    } else {
      return;
    }
    event.preventDefault();
  }

  return (
    <section class="timeline">
      <h2>Timeline</h2>
      <div class="plot">
        <div class="rule" style={{ "--height": (limit ?? peak) / top }}>
          <span>{limit ? `${limitName} ${limit.toLocaleString("en")}` : peak.toLocaleString("en")}</span>
        </div>
        <div
          ref={list}
          class="points"
          role="listbox"
          aria-label="Requests"
          aria-orientation="horizontal"
          aria-activedescendant={`point-${index}`}
          tabIndex={0}
          onKeyDown={onKeyDown}
          onMouseLeave={() => setPointedId(undefined)}
        >
          {points.map((point, place) => (
            // biome-ignore lint/a11y: the list holds the focus and takes the keys for its options
            <div
              key={point.requestId}
              id={`point-${place}`}
              role="option"
              class={point === pointed ? "pointed" : undefined}
              aria-label={point.text}
              aria-selected={point.requestId === shownId}
              onClick={() => open(point)}
              onMouseEnter={() => setPointedId(point.requestId)}
            >
              <Bar point={point} top={top} />
            </div>
          ))}
        </div>
      </div>
      <Key points={points} />
      <p class="caption">{pointed?.text}</p>
      <ul class="muted">
        {chart.summary.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </section>
  );
}

function open({ requestId }: ChartPoint): void {
  send({ type: "query", change: { request: { id: requestId } } });
}

function Bar({ point: { input, cached, mark }, top }: { point: ChartPoint; top: number }) {
  return (
    <span class="column" data-fill="input" style={{ height: `${(100 * input) / top}%` }}>
      {mark && <span class="mark">{MARKS[mark]?.sign ?? "•"}</span>}
      {cached ? (
        <span data-fill="cached" style={{ height: `${Math.min(100, (100 * cached) / input)}%` }} />
      ) : null}
    </span>
  );
}

function Key({ points }: { points: ChartPoint[] }) {
  const marks = Object.entries(MARKS).filter(([id]) => points.some(({ mark }) => mark === id));
  return (
    <ul class="key">
      <li>
        <span class="swatch" data-fill="input" />
        Input
      </li>
      {points.some(({ cached }) => cached) && (
        <li>
          <span class="swatch" data-fill="cached" />
          Cached
        </li>
      )}
      {marks.map(([id, { sign, name }]) => (
        <li key={id}>
          {sign} {name}
        </li>
      ))}
    </ul>
  );
}
