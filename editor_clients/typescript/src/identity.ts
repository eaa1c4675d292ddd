import type { Identity, SessionRef } from "./protocol";

type Known = Identity | null | undefined;

/** Whether two answers are about the same session, branch and model. */
export function sameIdentity(a: Known, b: Known): boolean {
  return (["kernel", "sessionId", "branchId", "model"] as const).every((field) => a?.[field] === b?.[field]);
}

/** A reference that keeps naming this session after its folder has moved on to another. */
export function exactSession(session: SessionRef, identity: Identity): SessionRef {
  return { ...session, kernel: identity.kernel, id: identity.sessionId };
}
