#!/usr/bin/env bash
# Installs the compiler and the linter that check the TypeScript which runs inside kernels.
set -euo pipefail
packages=(typescript@7.1.2 @biomejs/biome@2.6.11 @types/node@20.19.43)
folder=${1:?usage: typescript.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
