#!/usr/bin/env bash
# Installs the oldest and the newest supported Neovim, tmux to draw them in, and the Lua checkers.
set -euo pipefail
oldest=(nvim=0.11.7)
newest=(nvim=0.12.2 tmux stylua=2.5.2 lua-language-server=3.17.1)
folder=${1:?usage: neovim.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${oldest[*]} ${newest[*]}" ] && exit 0
rm -rf "$folder/oldest" "$folder/newest"
micromamba create -q -y -p "$folder/oldest" -c conda-forge "${oldest[@]}"
micromamba create -q -y -p "$folder/newest" -c conda-forge "${newest[@]}"
echo "${oldest[*]} ${newest[*]}" >"$folder/installed"
