#!/usr/bin/env bash
# Installs these npm packages into the folder given, unless it has them already.
set -euo pipefail
folder=${1:?usage: npm.sh FOLDER PACKAGE...}
shift

[ "$(cat "$folder/installed" 2>/dev/null)" = "$*" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "$@"
echo "$*" >"$folder/installed"
