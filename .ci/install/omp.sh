#!/usr/bin/env bash
# Installs oh-my-pi, and the Bun that runs it, into the folder given.
set -euo pipefail
version=18.2.3
packages=(
  "@oh-my-pi/pi-coding-agent@$version"
  "@oh-my-pi/pi-natives-linux-x64@$version"
  "@oven/bun-linux-x64@1.5.0"
)
folder=${1:?usage: omp.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --omit=optional --no-audit --no-fund "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
