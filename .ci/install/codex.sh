#!/usr/bin/env bash
# Installs the Codex CLI that the live tests drive into the folder given.
set -euo pipefail
version=0.177.3
folder=${1:?usage: codex.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "$version" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "@openai/codex@$version"
# The binary comes in an optional package, and npm passes over a failure to fetch one.
compgen -G "$folder/node_modules/@openai/codex-*/vendor/*/*/codex" >/dev/null
echo "$version" >"$folder/installed"
