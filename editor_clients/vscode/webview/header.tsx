import type { Fact, RequestChoice } from "ctx-sidecar-client/protocol";
import type { View } from "../src/panel/messages";
import { send } from "./host";
import { Icon } from "./icon";
import { usePlace } from "./place";

const REQUESTS = [
  ["latest", "Latest request"],
  ["first", "First request"],
  ["next", "Next request (projected)"],
] as const;

/** The heading and the status come from the newest push, so they do not wait for a count. */
export function Header({ view }: { view: View }) {
  const [showsDetails = false, setShowsDetails] = usePlace("showsDetails");
  const display = view.live?.display;
  const level = display?.level;
  const facts = view.counted?.panel.facts ?? [];
  const details = facts.filter(({ isDetail }) => isDetail);
  return (
    <header>
      <h1 title={display?.tooltip}>
        {(level === "warning" || level === "critical") && <Icon name={level} label={level} />}
        {display?.text ?? "Context"}
      </h1>
      <div class="controls">
        <RequestMenu request={view.query.request} />
        <button type="button" data-focus="sessions" onClick={() => send({ type: "pickSession" })}>
          Choose Session…
        </button>
        <button type="button" data-focus="overview" onClick={() => send({ type: "showOverview" })}>
          Overview
        </button>
      </div>
      <dl>
        {facts
          .filter(({ isDetail }) => !isDetail)
          .map((fact) => (
            <FactEntry
              key={fact.label}
              fact={fact.id === "status" ? { ...fact, value: status(view) } : fact}
            />
          ))}
        {details.length > 0 && (
          <button
            type="button"
            class="link"
            data-focus="details"
            aria-expanded={showsDetails}
            onClick={() => setShowsDetails(!showsDetails)}
          >
            Details
          </button>
        )}
      </dl>
      {showsDetails && (
        <dl class="details">
          {details.map((fact) => (
            <FactEntry key={fact.label} fact={fact} />
          ))}
        </dl>
      )}
    </header>
  );
}

function FactEntry({ fact }: { fact: Fact }) {
  return (
    <div data-fact={fact.id}>
      <dt>{fact.label}</dt>
      <dd>{fact.value}</dd>
    </div>
  );
}

/** "current" is said only when it holds for the count on screen too. */
function status({ live, doubt, isBehind }: View): string {
  if (!live) return "unknown";
  if (live.status !== "current") return live.display.status;
  return isBehind ? "recounting…" : doubt ? "unknown" : live.display.status;
}

function RequestMenu({ request }: { request: RequestChoice }) {
  const choose = (value: string) => send({ type: "query", change: { request: value as RequestChoice } });
  return (
    <>
      {request !== "latest" && (
        <button type="button" class="primary" data-focus="request" onClick={() => choose("latest")}>
          Back to Latest
        </button>
      )}
      <select
        aria-label="Request"
        data-focus="request"
        value={typeof request === "string" ? request : "chosen"}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {REQUESTS.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
        <option value="chosen" hidden>
          From the timeline
        </option>
      </select>
    </>
  );
}
