#!/usr/bin/env bash
# Installs llama.cpp and a small model, converted for it, into the folder given.
set -euo pipefail
build=9222
model=HuggingFaceTB/SmolLM2-135M-Instruct
folder=${1:?usage: llama.sh FOLDER}
repository=$(cd "$(dirname "$0")/../.." && pwd)

[ "$(cat "$folder/installed" 2>/dev/null)" = "$build $model" ] && exit 0
mkdir -p "$folder"
if [ ! -x "$folder/server/bin/llama-server" ]; then
    micromamba create --yes --quiet --prefix "$folder/server" --channel conda-forge "llama.cpp=$build=cpu*"
fi
python3 -m venv --clear "$folder/converter"
"$folder/converter/bin/pip" install --quiet gguf==0.19.0 huggingface_hub==2.8.0
"$folder/converter/bin/python" "$repository/.ci/install/llama_model.py" "$model" "$folder/model"
rm -rf "$folder/converter"
echo "$build $model" >"$folder/installed"
