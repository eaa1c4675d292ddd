import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Column, Row } from "../src/protocol";
import { send } from "./host";
import { destination, type Line, lineAt, nextSort, type Sort, visibleLines } from "./lines";
import { TreeRow } from "./tree-row";

export function Tree({ columns, rows, filter }: { columns: Column[]; rows: Row[]; filter: string }) {
  const [sort, setSort] = useState<Sort>();
  const [cursor, setCursor] = useState("");
  const [isOpen, toggle] = useFolds(filter);
  const body = useRef<HTMLTableSectionElement>(null);
  const lines = visibleLines(rows, isOpen, sort);
  const current = lineAt(lines, cursor);

  // A row loses the focus when an update moves or removes it, so it is handed to the cursor's row afterwards.
  const hadFocus = document.hasFocus() && body.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus) body.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus({ preventScroll: true });
  });

  function activate({ key, row }: Line) {
    setCursor(key);
    if (row.children.length > 0) toggle(key);
    else if (row.part) send({ type: "openPart", part: row.part, label: row.label });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!current || event.altKey || event.ctrlKey || event.metaKey) return;
    const folds =
      current.row.children.length > 0 && event.key === (current.isOpen ? "ArrowLeft" : "ArrowRight");
    const target = destination(lines, current, event.key);
    if (folds || event.key === "Enter" || event.key === " ") {
      activate(current);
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
      <button type="button" onClick={() => setSort(nextSort(sort, by))}>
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
          <th class="method">Counted by</th>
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

/** Rows start closed, but open under a filter. Each filter has its own folds, so clearing it restores the tree. */
function useFolds(filter: string): [(key: string) => boolean, (key: string) => void] {
  const [toggled, setToggled] = useState<ReadonlySet<string>>(new Set());
  const isOpen = (key: string) => toggled.has(filter + key) !== Boolean(filter);
  const toggle = (key: string) => {
    const next = new Set(toggled);
    if (!next.delete(filter + key)) next.add(filter + key);
    setToggled(next);
  };
  return [isOpen, toggle];
}
