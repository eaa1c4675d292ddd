#!/usr/bin/env bash
# Installs the oldest supported Emacs (Debian 12's 28.2), the newest one, and tmux to draw them in.
set -euo pipefail
newest=(emacs=30.2 tmux)
folder=${1:?usage: emacs.sh FOLDER}

if [ ! -x /usr/bin/emacs-nox ]; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends emacs-nox
fi
mkdir -p "$folder/oldest/bin"
ln -sf /usr/bin/emacs-nox "$folder/oldest/bin/emacs"

[ "$(cat "$folder/installed" 2>/dev/null)" = "${newest[*]}" ] && exit 0
rm -rf "$folder/newest"
micromamba create -q -y -p "$folder/newest" -c conda-forge "${newest[@]}"
echo "${newest[*]}" >"$folder/installed"
