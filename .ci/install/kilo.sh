#!/usr/bin/env bash
# Installs the Kilo that the live tests drive into the folder given.
exec bash "$(dirname "$0")/npm.sh" "${1:?usage: kilo.sh FOLDER}" @kilocode/cli-linux-x64@7.7.9
