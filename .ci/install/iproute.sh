#!/usr/bin/env bash
# Installs `ip`, with which .ci/offline brings up its loopback interface.
set -euo pipefail

command -v ip >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends iproute2; }
