#!/usr/bin/env bash
# Installs VS Code (as code-server) and the Chromium that shows it into the given folder.
set -euo pipefail
folder=$(realpath -m "$1")
version=4.114.0

if ! command -v chromium >/dev/null; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi

if ! compgen -G "$folder/conda-meta/code-server-$version-*" >/dev/null; then
    micromamba create -y -q -p "$folder" -c conda-forge "code-server=$version"
fi
