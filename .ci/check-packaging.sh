#!/usr/bin/env bash
# The wheel, and an install from the git repository, must each run the demo and `setup` far from the checkout.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python -m build --quiet --outdir dist "$repository"
for source in dist/*.whl "git+file://$repository"; do
  python -m venv --clear installed
  installed/bin/pip install -q "$source"
  home=$(mktemp -d -p "$scratch")
  for command in demo "setup omp" "setup opencode"; do
    # shellcheck disable=SC2086  # the command is meant to be split into words
    env -i HOME="$home" LANG=C.UTF-8 installed/bin/ctx-sidecar $command >output
    test -s output
  done
  echo "$source: the demo and setup ran"
done
