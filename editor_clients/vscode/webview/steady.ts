/** Keeps the focus and the scroll position through a redraw, and brings them back after a reload. */

import { keep, place } from "./place";

export function redrawSteadily(redraw: () => void): void {
  const focused = document.activeElement as HTMLElement;
  const name = focused.dataset.focus;
  const top = focused.getBoundingClientRect().top;
  const isAnchor = name && scrollY > 0 && top >= 0 && top < innerHeight;
  redraw();
  if (!name) return;
  if (document.hasFocus() && document.activeElement !== focused) focus(name);
  // The browser holds the first thing in view still, but the reader is looking at what has the focus.
  const anchor = focused.isConnected ? focused : control(name);
  if (isAnchor && anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** Call it once there is something to scroll. Until then, the stored place is left as it is. */
export function resume(): void {
  const { scroll, focus: name } = place();
  if (scroll) scrollTo(0, scroll);
  // Taking the focus before VS Code gives it to the panel would take it from wherever the user types.
  const refocus = () => name && document.activeElement === document.body && focus(name);
  if (document.hasFocus()) refocus();
  else addEventListener("focus", refocus, { once: true });
  addEventListener("scroll", () => keep({ scroll: scrollY }));
  addEventListener("focusin", ({ target }) => {
    // A row that is clicked takes the focus before it is the tree's current one.
    keep({ focus: target instanceof HTMLTableRowElement ? "tree" : (target as HTMLElement).dataset.focus });
  });
}

/** A control that has gone hands the focus to one of the same name, or else to the tree. */
function focus(name: string): void {
  (control(name) ?? control("tree") ?? control("request"))?.focus({ preventScroll: true });
}

function control(name: string): HTMLElement | null {
  return document.querySelector(`[data-focus="${CSS.escape(name)}"]`);
}
