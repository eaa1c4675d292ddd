import { useEffect, useRef } from "preact/hooks";
import type { PanelQuery } from "../../src/panel/messages";
import { send } from "../host";

const TYPING_PAUSE_MS = 300;
const GROUPINGS = [
  ["category", "By category"],
  ["kind", "By kind"],
  ["group", "By group"],
] as const;

export function Toolbar({ query }: { query: PanelQuery }) {
  return (
    <div class="toolbar">
      {GROUPINGS.map(([by, label]) => (
        <button
          type="button"
          class="tab"
          key={by}
          data-focus={by}
          aria-pressed={query.by === by}
          onClick={() => send({ type: "query", change: { by } })}
        >
          {label}
        </button>
      ))}
      <Filter filter={query.filter} />
    </div>
  );
}

function Filter({ filter }: { filter: string }) {
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number>();

  // While the reader types, the extension's copy of the text lags behind and must not replace it.
  useEffect(() => {
    const isTyping = document.hasFocus() && document.activeElement === input.current;
    if (input.current && !isTyping) input.current.value = filter;
  }, [filter]);

  function askAfterPause(text: string) {
    clearTimeout(timer.current);
    const change = { filter: text.trim() ? text : "" };
    timer.current = setTimeout(() => send({ type: "query", change }), TYPING_PAUSE_MS);
  }

  return (
    <input
      ref={input}
      type="search"
      aria-label="Filter"
      placeholder="Filter by name or text"
      data-focus="filter"
      spellcheck={false}
      onInput={(event) => askAfterPause(event.currentTarget.value)}
    />
  );
}
