import * as vscode from "vscode";

export const SECTION = "ctxSidecar";
export const SERVER_PATH = `${SECTION}.serverPath`;

const SERVER_KEYS = [
  "warningPercent",
  "criticalPercent",
  "progress",
  "windows",
  "prices",
  "tokenizers",
  "claudeConfigFolders",
  "retentionDays",
  "retentionMegabytes",
  "locale",
  "catalogues",
  "commandLineAdvice",
];

/** Only what the user has set: a default sent from here would override the server's own settings file. */
export function serverSettings(): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration(SECTION);
  const chosen = SERVER_KEYS.filter((key) => {
    const values = configuration.inspect(key);
    // A text field that was cleared holds the empty string.
    return (values?.workspaceValue ?? values?.globalValue ?? "") !== "";
  });
  return Object.fromEntries(chosen.map((key) => [key, configuration.get(key)]));
}

/** VS Code leaves out an untrusted workspace's value, because package.json restricts this setting. */
export function serverPath(): string {
  const value = vscode.workspace.getConfiguration().get(SERVER_PATH);
  return typeof value === "string" ? value : "";
}
