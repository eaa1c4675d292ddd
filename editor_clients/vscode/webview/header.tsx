import type { Panel, RequestChoice } from "../src/protocol";
import { send } from "./host";
import { Icon } from "./icon";

const REQUESTS = [
  ["latest", "Latest request"],
  ["first", "First request"],
  ["next", "Next request (projected)"],
] as const;

export function Header({ panel, request }: { panel?: Panel; request: RequestChoice }) {
  const level = panel?.display.level;
  return (
    <header>
      <h1 title={panel?.display.tooltip}>
        {(level === "warning" || level === "critical") && <Icon name={level} label={level} />}
        {panel?.display.text ?? "Context"}
      </h1>
      <div class="controls">
        <RequestMenu request={request} />
        <button type="button" onClick={() => send({ type: "pickSession" })}>
          Choose Session…
        </button>
      </div>
      <dl>
        {panel?.facts.map(({ label, value }) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </header>
  );
}

function RequestMenu({ request }: { request: RequestChoice }) {
  const choose = (value: string) => send({ type: "query", change: { request: value as RequestChoice } });
  return (
    <>
      {request !== "latest" && (
        <button type="button" class="primary" onClick={() => choose("latest")}>
          Back to Latest
        </button>
      )}
      <select
        aria-label="Request"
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
