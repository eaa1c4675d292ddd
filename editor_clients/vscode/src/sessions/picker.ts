import type { Connection } from "ctx-sidecar-client";
import type { Level, SessionRef, SessionSummary } from "ctx-sidecar-client/protocol";
import * as vscode from "vscode";
import { escapeIcons } from "../escape";

const LEVEL_ICONS: Partial<Record<Level, string>> = { warning: "warning", critical: "error" };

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
  const follow: Item = { label: "$(sync) Follow the workspace", description: pinned ? undefined : "as now" };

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
    ...listing.sessions.map((session) => sessionItem(session, listing, pinned)),
    ...(listing.cursor ? [{ label: "$(ellipsis) Older sessions", more: listing }] : []),
  ];
}

function sessionItem(summary: SessionSummary, listing: Listing, pinned?: SessionRef): Item {
  const { kernel, id, path, title, model, parentId, updatedAt, figure, level, active, depth } = summary;
  const isPinned = pinned?.kernel === kernel && pinned.id === id;
  const when = new Date(updatedAt).toLocaleString(vscode.env.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const parent = listing.sessions.find((other) => other.kernel === kernel && other.id === parentId);
  const icon = isPinned ? "pinned" : (LEVEL_ICONS[level] ?? (parentId ? "indent" : "comment-discussion"));
  const indent = "\u2003".repeat(depth);
  // The figure leads the second line, where no title is long enough to push it out of sight.
  return {
    label: `${indent}$(${icon}) ${parentId ? "Subagent: " : ""}${escapeIcons(title || id)}`,
    description: joined(
      isPinned && "pinned",
      active && "active",
      parentId && `of ${parent?.title ?? parentId}`,
    ),
    detail: indent + joined(figure, kernel, model, when, title && id),
    session: { kernel, id, path: path ?? undefined },
  };
}

function joined(...facts: (string | null | false)[]): string {
  return escapeIcons(facts.filter(Boolean).join(" · "));
}
