/** Names come from transcripts, so they must stay text wherever VS Code would read markup in them. */

/** For the status bar and pickers, which draw `$(name)` as an icon. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([a-z0-9-]+(~[a-z]+)?\)/gi, "\\$&");
}

/** For hovers. A backslash makes any ASCII punctuation literal, which also stops HTML and bare links. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

/** For notifications, which read links and have no escape. A zero-width space keeps one from forming. */
export function escapeLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** A link that runs a command, for a hover or a notification. */
export function commandLink(title: string, command: string, ...args: unknown[]): string {
  // encodeURIComponent leaves parentheses, which would end the link. VS Code decodes the query twice.
  const json = JSON.stringify(args).replaceAll("%", "\\u0025");
  const query = encodeURIComponent(json).replaceAll("(", "%28").replaceAll(")", "%29");
  return `[${title}](command:${command}?${query} "${title}")`;
}
