#!/usr/bin/env bash
# Checks the VS Code extension and packages it as ctx-sidecar.vsix, which the live tests install.
set -euo pipefail
cd "$(dirname "$0")/../editor_clients/vscode"
npm ci --ignore-scripts --no-audit --no-fund
npm run check
npm test
npm run package
