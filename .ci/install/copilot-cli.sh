#!/usr/bin/env bash
# Installs the Copilot CLI that the live tests drive into the folder given.
exec bash "$(dirname "$0")/npm.sh" "${1:?usage: copilot-cli.sh FOLDER}" @github/copilot-linux-x64@1.0.102
