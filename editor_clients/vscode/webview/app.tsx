import type { View } from "../src/panel/messages";
import { Findings, Notices } from "./advice";
import { Header } from "./header";
import { send } from "./host";
import { Icon } from "./icon";
import { Requests } from "./requests";
import { Timeline } from "./timeline/timeline";
import { Toolbar } from "./tree/toolbar";
import { Tree } from "./tree/tree";

export function App({ view }: { view: View }) {
  const { counted, doubt, progress, elsewhere, isBehind } = view;
  const freshness = doubt ? "doubtful" : isBehind || progress ? "behind" : "current";
  return (
    <>
      {progress && <div class="progress" role="progressbar" aria-label={progress} />}
      <Header view={view} />
      {/* Over a count it floats, so that it is seen from anywhere and moves nothing. */}
      <p class={counted ? "doubt" : "message"} role="status">
        {counted && doubt && <Icon name="warning" />}
        {counted ? doubt && `Not current. ${doubt}` : (doubt ?? progress)}
      </p>
      {elsewhere && (
        <p class="elsewhere">
          <span>
            <span class="muted">You last typed in another session:</span> {elsewhere}
          </span>
          <button type="button" data-focus="moveOn" onClick={() => send({ type: "moveOn" })}>
            Switch to It
          </button>
        </p>
      )}
      <div class="count" data-freshness={freshness} aria-busy={freshness !== "current"}>
        <Count view={view} />
      </div>
    </>
  );
}

/** The toolbar stays mounted without a count, so that the text being typed outlasts a change of session. */
function Count({ view: { counted, query, live } }: { view: View }) {
  const panel = counted?.panel;
  const chart = panel?.chart?.points.length ? panel.chart : undefined;
  const hasAside = Boolean(chart || panel?.advice.length);
  const setup = panel?.columns.length ? live?.setup : undefined;
  return (
    <>
      {panel && <Requests columns={panel.columns} setup={setup} />}
      {panel?.lead.length ? (
        <ul class="lead" aria-label="What fills it">
          {panel.lead.map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
      ) : null}
      <div class={hasAside ? "contents with-aside" : "contents"}>
        <section aria-label="Breakdown" hidden={!panel?.columns.length && !query.filter}>
          <Toolbar query={query} />
          {panel?.matches.map((match) => (
            <p class="match" key={match}>
              {match}
            </p>
          ))}
          {counted && <Tree counted={counted} />}
          {panel?.counted && <p class="method muted">{panel.counted}</p>}
        </section>
        {panel && <Notices notices={panel.notices} offered={setup?.kernel} />}
        {panel && hasAside && (
          <aside>
            {chart && (
              <Timeline chart={chart} shownId={panel.columns[0]?.requestId} request={query.request} />
            )}
            {panel.advice.length > 0 && <Findings advice={panel.advice} />}
          </aside>
        )}
      </div>
    </>
  );
}
