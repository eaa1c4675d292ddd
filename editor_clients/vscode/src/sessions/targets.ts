import type { SessionRef, Usage } from "ctx-sidecar-client/protocol";

/** What one status item shows. */
export interface Target {
  session: SessionRef;
  pinned?: boolean;
  /** Given where the window has several folders. */
  folderName?: string;
}

export interface Folder {
  name: string;
  cwd: string;
  usage?: Usage;
}

/**
 * Chooses the status items. A pinned session stands alone. Otherwise each active kernel of each folder has its
 * own, so that no item jumps between agents; a session bound through the API takes its kernel's place.
 */
export function chooseTargets(folders: Folder[], bound: SessionRef[], pinned?: SessionRef): Target[] {
  if (pinned) return [{ session: pinned, pinned: true }];

  const followed = folders.flatMap(({ name, cwd, usage }) =>
    activeKernels(usage)
      .filter((kernel) => !bound.some((session) => session.kernel === kernel && (session.cwd ?? cwd) === cwd))
      .map((kernel) => ({ session: { kernel, cwd }, folderName: folders.length > 1 ? name : undefined })),
  );
  const all = [...bound.map((session) => ({ session })), ...followed];
  return all.length > 0 ? all : folders.slice(0, 1).map(({ cwd }) => ({ session: { cwd } }));
}

function activeKernels(usage: Usage | undefined): string[] {
  if (!usage?.identity) return [];
  return [...new Set([usage.identity.kernel, ...usage.otherActive.map(({ kernel }) => kernel)])].sort();
}
