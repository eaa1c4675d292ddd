#!/usr/bin/env bash
# Installs the two status lines that the benchmark runs beside ours into the folder given. CI does not need them.
set -euo pipefail
packages=(ccusage@20.0.24 ccstatusline@2.2.30)
folder=${1:?usage: peers.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "${packages[@]}"
# The native binary comes in an optional package, without its run bit.
chmod +x "$folder"/node_modules/@ccusage/ccusage-*/bin/ccusage
echo "${packages[*]}" >"$folder/installed"
