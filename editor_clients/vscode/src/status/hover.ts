import type { SessionRef, Usage } from "ctx-sidecar-client/protocol";
import { Command } from "../commands";
import { escapeMarkdown, commandLink as link } from "../escape";
import type { Counted } from "./categories";

export const HOVER_COMMANDS = [
  Command.openPanel,
  Command.pickSession,
  Command.showOverview,
  Command.setUp,
  Command.restartServer,
  Command.showLog,
];

const CATEGORY_LABELS: Record<string, string> = {
  systemPrompt: "System prompt",
  tools: "Tools",
  conversation: "Conversation",
  connectors: "Connectors",
  skills: "Skills",
};

/** The Markdown of the hover over a figure. */
export function usageHover({ display, setup }: Usage, session: SessionRef, counted?: Counted): string {
  const [headline = "", ...facts] = display.tooltip.split("\n").map((line) => escapeMarkdown(line.trim()));
  const links = [
    link("Show breakdown", Command.openPanel, session),
    link("Choose session", Command.pickSession),
    link("Overview", Command.showOverview),
    ...(setup ? [link("Set up capture", Command.setUp, setup.kernel)] : []),
  ];
  const blocks = [`**${headline}**`, counted && table(counted), facts.join("  \n"), "---", links.join(" · ")];
  return blocks.filter(Boolean).join("\n\n");
}

/** The Markdown of the hover where there is no figure. */
export function absenceHover(detail: string): string {
  const links = [
    link("Choose session", Command.pickSession),
    link("Restart server", Command.restartServer),
    link("Show log", Command.showLog),
  ];
  return [escapeMarkdown(detail), "---", links.join(" · ")].join("\n\n");
}

function table({ breakdown, isLatest }: Counted): string {
  const rows = breakdown.categories.map(({ id, tokens, precision }) =>
    row(CATEGORY_LABELS[id] ?? id, tokens, tokens === null ? "" : precision),
  );
  if (breakdown.unattributed !== null) rows.push(row("Unattributed", breakdown.unattributed, ""));
  const request = isLatest ? "Last answered request" : "An earlier request";
  const title = breakdown.coverage === "partial" ? `${request} (partly known)` : request;
  return [`| ${title} | &emsp;Tokens | |`, "| :-- | --: | :-- |", ...rows].join("\n");
}

function row(label: string, tokens: number | null, precision: string): string {
  const count =
    tokens === null ? "unknown" : `${precision === "estimate" ? "~" : ""}${tokens.toLocaleString("en")}`;
  return `| ${escapeMarkdown(label)} | ${escapeMarkdown(count)} | &ensp;${escapeMarkdown(precision)} |`;
}
