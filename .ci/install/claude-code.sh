#!/usr/bin/env bash
# Installs the Claude Code that the live tests drive, and tmux to draw its terminal UI in.
set -euo pipefail
version=2.1.358
folder=${1:?usage: claude-code.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "$version" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "@anthropic-ai/claude-code@$version"
# The binary comes in an optional package, and npm passes over a failure to fetch one.
compgen -G "$folder/node_modules/@anthropic-ai/claude-code-*/claude" >/dev/null
rm -rf "$folder/terminal"
micromamba create -q -y -p "$folder/terminal" -c conda-forge tmux
echo "$version" >"$folder/installed"
