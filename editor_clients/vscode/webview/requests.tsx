import type { Column } from "../src/protocol";

/** Each request as a stacked bar. A segment has a pattern as well as a colour, and the key names them in order. */
export function Requests({ columns }: { columns: Column[] }) {
  return (
    <div class="requests">
      {columns.map(({ title, summary, bar }) => (
        <section class="request" key={title} aria-label={title}>
          <p>
            <strong>{title}</strong> <span class="summary">{summary}</span>
          </p>
          <div class="bar" aria-hidden="true">
            {bar
              .filter(({ share }) => share > 0)
              .map(({ id, label, text, share }) => (
                <span
                  key={id}
                  data-fill={id}
                  title={`${label}: ${text}`}
                  style={{ flexGrow: share * 1000 }}
                />
              ))}
          </div>
          <ul class="key">
            {bar.map(({ id, label, text }) => (
              <li key={id}>
                <span class="swatch" data-fill={id} />
                {label} <span class="muted">{text}</span>
              </li>
            ))}
          </ul>
        </section>
      ))}
    </div>
  );
}
