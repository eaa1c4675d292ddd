/** Names come from transcripts, so they must stay text wherever VS Code would read markup in them. */

/** For the status bar and pickers, which draw `$(name)` as an icon. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([a-z0-9-]+(~[a-z]+)?\)/gi, "\\$&");
}

/** For hovers. A backslash makes any ASCII punctuation literal, which also stops HTML and bare links. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}
