#!/usr/bin/env bash
# Installs Helix, and tmux to draw it in.
set -euo pipefail
packages=(helix=25.07.1 tmux)
folder=${1:?usage: helix.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
rm -rf "$folder/newest"
micromamba create -q -y -p "$folder/newest" -c conda-forge "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
