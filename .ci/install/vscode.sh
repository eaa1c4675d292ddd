#!/usr/bin/env bash
# Installs VS Code, as code-server, and the Chromium and the font that it is shown with.
set -euo pipefail
folder=${1:?usage: vscode.sh FOLDER}
version=4.114.0
packages=(chromium fonts-noto-core)

if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

if ! compgen -G "$folder/conda-meta/code-server-$version-*" >/dev/null; then
    micromamba create -q -y -p "$folder" -c conda-forge "code-server=$version"
fi
