import type { Column, Usage } from "ctx-sidecar-client/protocol";
import { SetUpButton } from "./advice";

/** Each request as a stacked bar. A segment has a pattern as well as a colour, and the key names them in order. */
export function Requests({ columns, setup }: { columns: Column[]; setup?: Usage["setup"] }) {
  const note = columns.find(({ limitNote }) => limitNote)?.limitNote;
  return (
    <>
      <div class="requests">
        {columns.map((column) => (
          <section class="request" key={column.title} aria-label={column.title}>
            <p>
              <strong>{column.title}</strong> <span class="summary">{column.summary}</span>
            </p>
            <Bar column={column} />
            <ul class="key">
              {column.bar.map(({ id, label, text }) => (
                <li key={id}>
                  <span class="swatch" data-fill={id} />
                  {label} <span class="muted">{text}</span>
                </li>
              ))}
            </ul>
          </section>
        ))}
      </div>
      {(note || setup) && (
        <p class="missing-window">
          <span>{note ?? "The window is assumed, not recorded."}</span>
          {setup && <SetUpButton {...setup} />}
        </p>
      )}
    </>
  );
}

function Bar({ column: { bar, limit, limitNote } }: { column: Column }) {
  return (
    <div class={limitNote ? "gauge open-ended" : "gauge"}>
      <div class="bar" aria-hidden="true">
        {bar
          .filter(({ share }) => share > 0)
          .map(({ id, label, text, share }) => (
            <span key={id} data-fill={id} title={`${label}: ${text}`} style={{ flexGrow: share * 1000 }} />
          ))}
      </div>
      {limitNote && <span class="beyond">Window unknown</span>}
      {limit && (
        <span class="limit" data-kind={limit.kind} style={{ "--share": limit.share }}>
          <span>{limit.text}</span>
        </span>
      )}
    </div>
  );
}
