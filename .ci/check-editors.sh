#!/usr/bin/env bash
# Formats, types and documentation of the Neovim and Emacs clients. Any warning fails.
# It needs the tools that .ci/install/neovim.sh and emacs.sh install.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$(realpath "${CTX_TEST_TOOLS:-.tools}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME=$scratch LANG=C.UTF-8

lua_tools=$tools/neovim/newest/bin
"$lua_tools/stylua" --check editor_clients/neovim
VIMRUNTIME=$tools/neovim/oldest/share/nvim/runtime "$lua_tools/lua-language-server" \
  --check editor_clients/neovim --checklevel Warning --logpath "$scratch/log" --metapath "$scratch/meta"
cp -r editor_clients/neovim/doc "$scratch/doc"
"$lua_tools/nvim" --clean -es -V1 -c "helptags $scratch/doc" -c quit

for age in oldest newest; do
  emacs=("$tools/emacs/$age/bin/emacs" -Q --batch -L "$scratch/$age")
  cp -r editor_clients/emacs "$scratch/$age"
  for file in "$scratch/$age"/*.el; do
    # One process for each file, so that a missing `require` is not hidden by another file's.
    "${emacs[@]}" --eval '(setq byte-compile-error-on-warn t)' -f batch-byte-compile "$file"
  done
  # checkdoc only prints what it finds.
  complaints=$("${emacs[@]}" --eval '(while argv (checkdoc-file (pop argv)))' "$scratch/$age"/*.el 2>&1)
  [ -z "$complaints" ] || { echo "$complaints"; exit 1; }
done
