#!/usr/bin/env bash
# Installs the opencode that the live tests drive into the folder given.
set -euo pipefail
package=opencode-linux-x64@1.19.5
folder=${1:?usage: opencode.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "$package" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "$package"
# Without ripgrep on its path, opencode tries to download it.
micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$folder/ripgrep" ripgrep=14.1.1
echo "$package" >"$folder/installed"
