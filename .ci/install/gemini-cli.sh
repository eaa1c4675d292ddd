#!/usr/bin/env bash
# Installs the Gemini CLI that the live tests drive into the folder given.
set -euo pipefail
package=@google/gemini-cli@0.72.0
folder=${1:?usage: gemini-cli.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "$package" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "$package"
echo "$package" >"$folder/installed"
