import type { View } from "../src/panel/messages";
import { Findings, Notices } from "./advice";
import { Header } from "./header";
import { Requests } from "./requests";
import { Timeline } from "./timeline";
import { Toolbar } from "./toolbar";
import { Tree } from "./tree";

/** The toolbar and the tree stay mounted without a panel, so that typed text and folds outlast a recount. */
export function App({ view: { panel, query, message, progress } }: { view: View }) {
  const hasAside = Boolean(panel?.chart?.points.length || panel?.advice.length);
  return (
    <>
      {progress && <div class="progress" role="progressbar" aria-label={progress} />}
      <Header panel={panel} request={query.request} />
      <p class="message" role="status">
        {message && (progress ?? message)}
      </p>
      {panel && <Requests columns={panel.columns} />}
      {panel?.lead?.length ? (
        <ul class="lead" aria-label="What fills it">
          {panel.lead.map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
      ) : null}
      <div class={hasAside ? "contents with-aside" : "contents"} aria-busy={Boolean(progress)}>
        <section aria-label="Breakdown" hidden={!panel?.columns.length && !query.filter}>
          <Toolbar query={query} />
          {panel?.matches.map((match) => (
            <p class="match" key={match}>
              {match}
            </p>
          ))}
          <Tree columns={panel?.columns ?? []} rows={panel?.rows ?? []} filter={query.filter} />
        </section>
        {panel && <Notices notices={panel.notices} />}
        {panel && hasAside && (
          <aside>
            {panel.chart?.points.length ? (
              <Timeline chart={panel.chart} shownId={panel.columns[0]?.requestId} />
            ) : null}
            {panel.advice.length > 0 && <Findings advice={panel.advice} />}
          </aside>
        )}
      </div>
    </>
  );
}
