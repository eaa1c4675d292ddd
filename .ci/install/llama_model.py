"""Download a model of the Llama architecture and write it as model.gguf.

llama.cpp's own converter needs PyTorch, which is many times the size of the model.

usage: llama_model.py HUB_NAME FOLDER
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def read_weights(path):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    for name, entry in json.loads(content[8:start]).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry["dtype"]
            first, last = entry["data_offsets"]
            halves = numpy.frombuffer(content[start + first : start + last], "<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def interleave_rotary_pairs(weights, heads):
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_weights(folder / "model.safetensors"):
        if "q_proj" in name:
            weights = interleave_rotary_pairs(weights, config["num_attention_heads"])
        elif "k_proj" in name:
            weights = interleave_rotary_pairs(weights, config["num_key_value_heads"])
        # conda-forge's build uses no vector instructions for smaller types, so float32 is the fastest.
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights)


def main(hub_name, folder):
    for name in FILES:
        hf_hub_download(hub_name, name, local_dir=folder)
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    add_shape(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    (folder / "model.safetensors").unlink()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
