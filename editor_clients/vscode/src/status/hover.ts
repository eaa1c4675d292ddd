import { Command } from "../commands";
import { escapeMarkdown } from "../escape";
import type { SessionRef } from "../protocol";
import type { Counted } from "./categories";

export const HOVER_COMMANDS = [
  Command.openPanel,
  Command.pickSession,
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
export function usageHover(tooltip: string, session: SessionRef, counted?: Counted): string {
  const [headline = "", ...facts] = tooltip.split("\n").map((line) => escapeMarkdown(line.trim()));
  const links = [
    link("Show breakdown", Command.openPanel, session),
    link("Choose session", Command.pickSession),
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

function link(title: string, command: string, ...args: unknown[]): string {
  // encodeURIComponent leaves parentheses, which would end the link. VS Code decodes the query twice.
  const json = JSON.stringify(args).replaceAll("%", "\\u0025");
  const query = encodeURIComponent(json).replaceAll("(", "%28").replaceAll(")", "%29");
  return `[${title}](command:${command}?${query} "${title}")`;
}
