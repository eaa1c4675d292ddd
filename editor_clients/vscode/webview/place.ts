/** The reader's place in a session, stored with VS Code so that it outlasts a reload of the window. */

import { useState } from "preact/hooks";
import type { Bookmark } from "../src/panel/messages";
import { host } from "./host";
import type { Folds } from "./tree/folds";
import type { Sort } from "./tree/lines";

interface Place {
  folds?: Folds;
  cursor?: string;
  sort?: Sort;
  /** The request that the timeline's cursor is on. */
  pointedId?: string;
  showsDetails?: boolean;
  scroll?: number;
  /** The `data-focus` of the control that had the focus. */
  focus?: string;
}

const state = (host.getState() ?? { place: {} }) as { bookmark?: Bookmark; place: Place };

export function place(): Readonly<Place> {
  return state.place;
}

export function keep(change: Place): void {
  state.place = { ...state.place, ...change };
  host.setState(state);
}

/** A place in one session means nothing in another. */
export function keepBookmark({ session, sessionId, query }: Bookmark): void {
  const last = state.bookmark?.sessionId;
  if (sessionId && last && sessionId !== last) state.place = { sort: state.place.sort };
  state.bookmark = { session, sessionId: sessionId ?? last, query };
  host.setState(state);
}

/** Like `useState`, for one field of the place. */
export function usePlace<Name extends keyof Place>(name: Name): [Place[Name], (value: Place[Name]) => void] {
  const [, redraw] = useState({});
  const set = (value: Place[Name]) => {
    keep({ [name]: value });
    redraw({});
  };
  return [state.place[name], set];
}
