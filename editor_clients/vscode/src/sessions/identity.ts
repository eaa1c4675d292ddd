import type { Identity, SessionRef } from "../protocol";

type Known = Identity | null | undefined;

export function sameBranch(a: Known, b: Known): boolean {
  return a?.kernel === b?.kernel && a?.sessionId === b?.sessionId && a?.branchId === b?.branchId;
}

/** Whether two answers are about the same session, branch and model. */
export function sameIdentity(a: Known, b: Known): boolean {
  return sameBranch(a, b) && a?.model === b?.model;
}

/** A reference that keeps naming this session after its folder has moved on to another. */
export function exactSession(session: SessionRef, identity: Identity): SessionRef {
  return { ...session, kernel: identity.kernel, id: identity.sessionId };
}
