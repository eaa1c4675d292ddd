#!/usr/bin/env bash
# Checks the TypeScript client and the VS Code extension, and packages the extension for the live tests.
set -euo pipefail
cd "$(dirname "$0")/../editor_clients"
npm ci --ignore-scripts --no-audit --no-fund
npm run check --workspaces
npm test --workspaces
npm run package --workspace vscode
