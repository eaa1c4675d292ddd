/** The tree's logic, apart from its drawing: which lines show, in what order, and where a key leads. */

import type { Row } from "ctx-sidecar-client/protocol";

/** By name, or by the tokens in the column with this index. */
export interface Sort {
  by: "name" | number;
  descending: boolean;
}

export interface Line {
  /** The ids from the top of the tree down to this row. */
  key: string;
  parent?: Line;
  row: Row;
  level: number;
  isOpen: boolean;
}

export function visibleLines(
  rows: Row[],
  isOpen: (key: string, row: Row) => boolean,
  sort?: Sort,
  parent?: Line,
): Line[] {
  return (sort ? rows.toSorted(comparison(sort)) : rows).flatMap((row) => {
    const key = `${parent?.key ?? ""}\n${row.id}`;
    const level = (parent?.level ?? 0) + 1;
    const line = { key, parent, row, level, isOpen: row.children.length > 0 && isOpen(key, row) };
    return line.isOpen ? [line, ...visibleLines(row.children, isOpen, sort, line)] : [line];
  });
}

/** A heading sorts one way, then the other, then gives back the server's order. */
export function nextSort(current: Sort | undefined, by: Sort["by"]): Sort | undefined {
  const startsDescending = by !== "name";
  if (current?.by !== by) return { by, descending: startsDescending };
  return current.descending === startsDescending ? { by, descending: !startsDescending } : undefined;
}

/** The line that a key moves the cursor to, if any. */
export function destination(lines: Line[], line: Line, key: string): Line | undefined {
  const step = (by: number) => lines[Math.max(0, Math.min(lines.length - 1, lines.indexOf(line) + by))];
  const moves: Record<string, Line | undefined> = {
    ArrowDown: step(1),
    ArrowUp: step(-1),
    ArrowRight: line.isOpen ? step(1) : line,
    ArrowLeft: line.parent ?? line,
    PageDown: step(10),
    PageUp: step(-10),
    Home: lines[0],
    End: lines.at(-1),
  };
  return moves[key];
}

/** The cursor's line or, when that has gone, its nearest ancestor's. */
export function lineAt(lines: Line[], cursor: string): Line | undefined {
  return lines.findLast(({ key }) => `${cursor}\n`.startsWith(`${key}\n`)) ?? lines[0];
}

function comparison({ by, descending }: Sort): (a: Row, b: Row) => number {
  const sign = descending ? -1 : 1;
  const tokens = (row: Row) => (by === "name" ? 0 : row.cells[by]?.tokens);
  // An unknown count is neither small nor large, and a remainder is no one part: both stay at the end.
  const rank = (row: Row) =>
    row.id === "unattributed" || row.hasMore ? 2 : Number(typeof tokens(row) !== "number");
  const order = (a: Row, b: Row) =>
    by === "name"
      ? a.label.localeCompare(b.label, undefined, { numeric: true })
      : (tokens(a) ?? 0) - (tokens(b) ?? 0);
  return (a, b) => rank(a) - rank(b) || sign * order(a, b);
}
