/** Which rows are open. Each grouping has its own folds, and so has each filter. */

import type { Row } from "ctx-sidecar-client/protocol";
import { visibleLines } from "./lines";

/** For each grouping, the keys of the open lines. */
export type Folds = Record<string, string[]>;

/**
 * The lines that the server would have open at first view. It is asked once: as the session grows its
 * choice changes, and rows must not fold or unfold under the reader.
 */
export function openAtFirst(rows: Row[]): string[] {
  return visibleLines(rows, (_, row) => row.isOpen)
    .filter(({ isOpen }) => isOpen)
    .map(({ key }) => key);
}

export function toggled(keys: string[], key: string): string[] {
  return keys.includes(key) ? keys.filter((other) => other !== key) : [...keys, key];
}
