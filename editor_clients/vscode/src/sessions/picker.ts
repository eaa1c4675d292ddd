import * as vscode from "vscode";
import { escapeIcons } from "../escape";
import type { SessionRef, SessionSummary } from "../protocol";
import type { Connection } from "../server/connection";

/** A session to pin, or none to follow the workspace. */
export interface Choice {
  session?: SessionRef;
}

interface Item extends vscode.QuickPickItem, Choice {
  /** On an item that loads the next page of a folder's sessions. */
  more?: Listing;
}

interface Listing {
  folder?: vscode.WorkspaceFolder;
  sessions: SessionSummary[];
  cursor?: string;
}

export async function pickSession(connection: Connection, pinned?: SessionRef): Promise<Choice | undefined> {
  // A window without folders lists the sessions of all folders.
  const folders = vscode.workspace.workspaceFolders ?? [undefined];
  const listings: Listing[] = folders.map((folder) => ({ folder, sessions: [] }));
  const follow: Item = { label: "$(sync) Follow the workspace", description: pinned ? undefined : "current" };

  let toLoad = listings;
  for (;;) {
    const items = Promise.all(toLoad.map((listing) => loadPage(connection, listing))).then(() => [
      follow,
      ...listings.flatMap((listing) => listingItems(listing, pinned)),
    ]);
    const item = await vscode.window.showQuickPick(items, {
      placeHolder: "Follow the workspace, or pin one session",
      matchOnDescription: true,
      matchOnDetail: true,
    });
    if (!item?.more) return item;
    toLoad = [item.more];
  }
}

async function loadPage(connection: Connection, listing: Listing): Promise<void> {
  const params = { cwd: listing.folder?.uri.fsPath, cursor: listing.cursor };
  const page = await connection.request("context/sessions", params);
  listing.sessions.push(...page.sessions);
  listing.cursor = page.cursor;
}

function listingItems(listing: Listing, pinned?: SessionRef): Item[] {
  return [
    { label: listing.folder?.name ?? "", kind: vscode.QuickPickItemKind.Separator },
    ...listing.sessions.map((session) => sessionItem(session, pinned)),
    ...(listing.cursor ? [{ label: "$(ellipsis) Older sessions", more: listing }] : []),
  ];
}

function sessionItem(summary: SessionSummary, pinned?: SessionRef): Item {
  const { kernel, id, path, title, model, parentId, updatedAt } = summary;
  const isPinned = pinned?.kernel === kernel && pinned.id === id;
  const when = new Date(updatedAt).toLocaleString(vscode.env.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return {
    label: `$(${isPinned ? "pinned" : "comment-discussion"}) ${escapeIcons(title || id)}`,
    description: joined(kernel, model, isPinned && "current"),
    detail: joined(when, title && id, parentId && `from ${parentId}`),
    session: { kernel, id, path: path ?? undefined },
  };
}

function joined(...facts: (string | null | false)[]): string {
  return escapeIcons(facts.filter(Boolean).join(" · "));
}
