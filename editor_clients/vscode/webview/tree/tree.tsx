import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Counted } from "../../src/panel/messages";
import { send } from "../host";
import { keep, usePlace } from "../place";
import { openAtFirst, toggled } from "./folds";
import { destination, type Line, lineAt, nextSort, type Sort, visibleLines } from "./lines";
import { TreeRow } from "./row";

export function Tree({ counted }: { counted: Counted }) {
  const { columns, rows } = counted.panel;
  const [sort, setSort] = usePlace("sort");
  const [cursor = "", setCursor] = usePlace("cursor");
  const [isOpen, toggle] = useFolds(counted);
  const body = useRef<HTMLTableSectionElement>(null);
  const lines = visibleLines(rows, isOpen, sort);
  const current = lineAt(lines, cursor);

  // A row loses the focus when an update moves or removes it, so it is handed to the cursor's row afterwards.
  const hadFocus = document.hasFocus() && body.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus) body.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus({ preventScroll: true });
  });

  function activate(line: Line) {
    const { key, row } = line;
    // More parts come in before their row, so the cursor waits where they will begin.
    setCursor(row.hasMore ? (lines[lines.indexOf(line) - 1]?.key ?? key) : key);
    if (row.children.length > 0) toggle(key);
    else if (row.hasMore) send({ type: "query", change: { more: [...counted.query.more, row.id] } });
    else if (row.part) send({ type: "openPart", part: row.part, label: row.label });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!current || event.altKey || event.ctrlKey || event.metaKey) return;
    const folds =
      current.row.children.length > 0 && event.key === (current.isOpen ? "ArrowLeft" : "ArrowRight");
    const target = destination(lines, current, event.key);
    if (folds || event.key === "Enter" || event.key === " ") {
      activate(current);
    } else if (event.key.toLowerCase() === "o" && current.row.path) {
      send({ type: "openFile", path: current.row.path });
    } else if (target) {
      setCursor(target.key);
      body.current?.rows[lines.indexOf(target)]?.scrollIntoView({ block: "nearest" });
    } else {
      return;
    }
    event.preventDefault();
  }

  const heading = (by: Sort["by"], title: string) => (
    <th
      key={by}
      class={by === "name" ? "name" : "tokens"}
      aria-sort={sort?.by !== by ? undefined : sort.descending ? "descending" : "ascending"}
    >
      <button type="button" data-focus={`sort ${by}`} onClick={() => setSort(nextSort(sort, by))}>
        {title}
      </button>
    </th>
  );

  if (lines.length === 0) return null;
  return (
    <table
      class={columns.length > 1 ? "paired" : undefined}
      // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: ARIA's own pattern for a tree with columns
      role="treegrid"
      aria-label="Parts of the context"
    >
      <thead>
        <tr>
          {heading("name", "Name")}
          {columns.map(({ title }, index) => heading(index, columns.length > 1 ? title : "Tokens"))}
          <th class="share">Of request</th>
        </tr>
      </thead>
      <tbody ref={body} onKeyDown={onKeyDown}>
        {lines.map((line) => (
          <TreeRow
            key={line.key}
            line={line}
            columns={columns}
            isCurrent={line === current}
            onActivate={activate}
          />
        ))}
      </tbody>
    </table>
  );
}

/** Under a filter every row starts open, and what is closed there leaves the unfiltered tree as it was. */
function useFolds({ panel, query }: Counted): [(key: string) => boolean, (key: string) => void] {
  const { by, filter } = query;
  const [folds, setFolds] = usePlace("folds");
  const [closed, setClosed] = useState<string[]>([]);
  if (filter) {
    return [(key) => !closed.includes(filter + key), (key) => setClosed(toggled(closed, filter + key))];
  }
  const open = folds?.[by] ?? openAtFirst(panel.rows);
  if (!folds?.[by] && panel.rows.length > 0) keep({ folds: { ...folds, [by]: open } });
  return [(key) => open.includes(key), (key) => setFolds({ ...folds, [by]: toggled(open, key) })];
}
