#!/usr/bin/env bash
# Installs a Python that is newer than the oldest one supported.
set -euo pipefail
folder=${1:?usage: python.sh FOLDER}

[ -x "$folder/bin/python3.13" ] || micromamba create -q -y -p "$folder" -c conda-forge python=3.13
