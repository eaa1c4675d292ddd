#!/usr/bin/env bash
# Type-checks and lints the TypeScript that runs inside kernels, and its tests. With --write, formats it too.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${CTX_TEST_TOOLS:-$PWD/.tools}/typescript
bash .ci/install/typescript.sh "$tools"

mapfile -t sources < <(find ctx_sidecar tests -name '*.ts')
"$tools/node_modules/.bin/tsc" --project .ci/typescript --typeRoots "$tools/node_modules/@types"
"$tools/node_modules/.bin/biome" check --config-path .ci/typescript --error-on-warnings "$@" "${sources[@]}"
