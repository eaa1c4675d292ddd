import type { Chart, ChartPoint, RequestChoice } from "ctx-sidecar-client/protocol";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { send } from "../host";
import { usePlace } from "../place";
import { destination, lensLength, rangeAround } from "./geometry";
import { Key } from "./key";
import { Strip } from "./strip";

/** A bar narrower than this is hard to hit, so the requests round the cursor are drawn again, wider. */
const LEAST_PITCH = 4;

/** Every request of the branch. A click opens one; the keys move a cursor, and Enter opens the one under it. */
export function Timeline({
  chart,
  shownId,
  request,
}: {
  chart: Chart;
  shownId?: string;
  request: RequestChoice;
}) {
  const { points } = chart;
  const [plot, width] = useWidth();
  const [cursorId, setCursorId] = usePlace("pointedId");
  const [hovered, setHovered] = useState<number>();
  const indexOf = (id?: string) => points.findIndex(({ requestId }) => requestId === id);
  const shown = indexOf(shownId);
  const cursor = [indexOf(cursorId), shown].find((index) => index >= 0) ?? points.length - 1;
  const pointed = hovered ?? cursor;
  const lens = useLens(cursor, points.length, width);
  const { top, rule } = useMemo(() => scale(chart), [chart]);
  const key = useMemo(() => <Key chart={chart} />, [chart]);

  // The cursor goes where the reader has gone by other means, such as back to the latest request.
  const choice = useRef(JSON.stringify(request));
  useLayoutEffect(() => {
    if (choice.current !== JSON.stringify(request) && typeof request === "string") setCursorId(undefined);
    choice.current = JSON.stringify(request);
  }, [request]);

  function open(index: number) {
    const id = points[index]?.requestId;
    if (!id) return;
    setCursorId(id);
    send({ type: "query", change: { request: { id } } });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const to = destination(points, cursor, event.key, event.shiftKey);
    if (to !== undefined) setCursorId(points[to]?.requestId);
    else if (event.key === "Enter" || event.key === " ") open(cursor);
    else return;
    setHovered(undefined);
    event.preventDefault();
  }

  const strip = { chart, width, top, pointed, shown, onHover: setHovered, onOpen: open };
  const percent = (index: number) => `${(100 * index) / points.length}%`;
  return (
    <section class="timeline">
      <div class="heading">
        <h2>Timeline</h2>
        {points.length > 1 && <GoTo points={points} onOpen={open} />}
      </div>
      <div
        ref={plot}
        class="plot"
        role="slider"
        aria-label="Requests"
        aria-valuemin={points[0]?.number}
        aria-valuemax={points.at(-1)?.number}
        aria-valuenow={points[cursor]?.number}
        aria-valuetext={points[cursor]?.text}
        data-focus="timeline"
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <p class="scale muted">{rule.text}</p>
        <Strip name="whole" range={[0, points.length]} height={110} {...strip}>
          <div class="rule" style={{ bottom: `${(100 * rule.tokens) / top}%` }} />
          {lens && <div class="span" style={{ left: percent(lens[0]), width: percent(lens[1] - lens[0]) }} />}
        </Strip>
        {lens && (
          <>
            <Axis first={points[0]} last={points.at(-1)} />
            <Strip name="lens" range={lens} height={48} {...strip} top={peakOf(points.slice(...lens))} />
            <Axis first={points[lens[0]]} last={points[lens[1] - 1]} name="Close-up" />
          </>
        )}
      </div>
      {key}
      <p class="caption">{points[pointed]?.text}</p>
      <ul class="muted">
        {chart.summary.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </section>
  );
}

function Axis({ first, last, name }: { first?: ChartPoint; last?: ChartPoint; name?: string }) {
  return (
    <p class="axis muted">
      <span>{first?.number.toLocaleString("en")}</span>
      <span>{name}</span>
      <span>{last?.number.toLocaleString("en")}</span>
    </p>
  );
}

/** A number that is no measured request's opens the next one that is. */
function GoTo({ points, onOpen }: { points: ChartPoint[]; onOpen: (index: number) => void }) {
  function onKeyDown({ key, currentTarget }: KeyboardEvent) {
    const wanted = (currentTarget as HTMLInputElement).valueAsNumber;
    if (key !== "Enter" || Number.isNaN(wanted)) return;
    const index = points.findIndex(({ number }) => number >= wanted);
    onOpen(index < 0 ? points.length - 1 : index);
  }
  return (
    <input
      type="number"
      aria-label="Go to request"
      placeholder="Go to request"
      data-focus="goTo"
      min={1}
      max={points.at(-1)?.number}
      onKeyDown={onKeyDown}
    />
  );
}

/** A limit far above every request would flatten the bars, so it joins the scale only once it is near. */
function scale({ points, compactAt, window }: Chart) {
  const peak = peakOf(points);
  const limit = compactAt ?? window;
  const [name, tokens] =
    limit && limit <= 2 * peak ? [compactAt ? "Compacts at" : "Window", limit] : ["Peak", peak];
  return { top: Math.max(peak, tokens), rule: { tokens, text: `${name} ${tokens.toLocaleString("en")}` } };
}

function peakOf(points: ChartPoint[]): number {
  return points.reduce((most, { input }) => Math.max(most, input), 1);
}

/** The requests of the close-up, if one is needed. It holds still until the cursor leaves it. */
function useLens(cursor: number, total: number, width: number): [number, number] | undefined {
  const start = useRef(Number.NaN);
  if (!width || total * LEAST_PITCH <= width) return undefined;
  const length = lensLength(total, width);
  const holds = cursor > start.current && cursor < start.current + length - 1;
  if (!holds || start.current + length > total) start.current = rangeAround(cursor, length, total);
  return [start.current, start.current + length];
}

function useWidth() {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth((last) => element.current?.clientWidth || last); // 0 while it is hidden
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return [element, width] as const;
}
