#!/usr/bin/env bash
# Installs the Gemini CLI that the live tests drive into the folder given.
exec bash "$(dirname "$0")/npm.sh" "${1:?usage: gemini-cli.sh FOLDER}" @google/gemini-cli@0.72.0
