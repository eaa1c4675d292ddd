#!/usr/bin/env bash
# Installs the two versions of opencode that the live tests drive into the folder given.
set -euo pipefail
packages=(opencode-linux-x64@1.19.5 @opencode/cli-linux-x64@2.2.5)
folder=${1:?usage: opencode.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "${packages[@]}"
# Without ripgrep on its path, opencode tries to download it.
[ -x "$folder/ripgrep/bin/rg" ] ||
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$folder/ripgrep" ripgrep=14.1.1
echo "${packages[*]}" >"$folder/installed"
