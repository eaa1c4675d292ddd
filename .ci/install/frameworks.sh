#!/usr/bin/env bash
# Installs the Python SDKs and agent frameworks that `capture` is tested with. They get an environment of their own,
# because they pin other versions of some of our test tools.
set -euo pipefail
packages=(
  openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0 openai-agents==0.30.0 pydantic-ai-slim==2.84.0
  langchain==1.7.1 langchain-openai==1.8.11 langchain-anthropic==1.9.3 litellm==1.115.1
)
folder=${1:?usage: frameworks.sh FOLDER}

[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit 0
python -m venv --clear "$folder"
# We are installed only for our dependencies: the tests import the checkout.
"$folder/bin/pip" install -q "${packages[@]}" "$(cd "$(dirname "$0")/../.." && pwd)"
"$folder/bin/pip" uninstall -q -y ctx-sidecar
echo "${packages[*]}" >"$folder/installed"
