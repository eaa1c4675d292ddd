import { type Connection, type SessionRef, Watch } from "ctx-sidecar-client";
import { ABSENCE, type Absence } from "../server/absence";

/** The extension names each session by its title. */
export function watchTitled(connection: Connection, session: SessionRef, onUpdate: () => void): Watch {
  return new Watch(connection, session, onUpdate, { withTitle: true });
}

/** Why a watch has no usage. */
export function absenceOf({ refusal }: Watch, { state }: Connection): Absence {
  return refusal ? { text: "context: unavailable", detail: refusal } : ABSENCE[state];
}
