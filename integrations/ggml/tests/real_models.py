"""Converts published models for the hosts. The hosts' own converters need PyTorch."""

import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from hosts import BUILD, Floats
from huggingface_hub import hf_hub_download
from tiny_models import add_tensor, finish

FOLDER = BUILD / "ggml/models"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
# Applied in order, to turn Hugging Face's names into whisper.cpp's.
WHISPER_NAMES = {
    r"^model\.": "",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"embed_positions\.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "layers": "blocks",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "final_layer_norm": "mlp_ln",
    "layer_norm": "ln",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def read_json(repository: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, name)).read_text())


def read_tensors(repository: str) -> Iterator[tuple[str, Floats]]:
    """A safetensors file is the length of a JSON index, that index, and the data."""
    file = np.memmap(hf_hub_download(repository, "model.safetensors"), np.uint8, "r")
    start = 8 + int(file[:8].view("<u8")[0])
    for name, entry in json.loads(file[8:start].tobytes()).items():
        if name != "__metadata__":
            data = file[start:][slice(*entry["data_offsets"])]
            kind = gguf.GGMLQuantizationType[entry["dtype"]]
            yield name, gguf.dequantize(data, kind).reshape(entry["shape"])


def add_smollm2_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = read_json(SMOLLM2, "tokenizer.json")
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(read_json(SMOLLM2, "tokenizer_config.json")["chat_template"])


def smollm2(dtype: str) -> Path:
    path = FOLDER / f"smollm2-{dtype}.gguf"
    if path.exists():
        return path
    config = read_json(SMOLLM2, "config.json")
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    writer = gguf.GGUFWriter(None, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_smollm2_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    half = config["hidden_size"] // heads // 2
    for name, tensor in read_tensors(SMOLLM2):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Hugging Face turns the halves of a head, and llama.cpp its neighbours.
            tensor = (
                tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            )
        add_tensor(writer, str(names.get_name(name, [".weight"])), tensor, dtype)
    return finish(writer, path)


def whisper_tiny(host_source: Path) -> Path:
    """The host's source has this model without its weights, to which they are appended."""
    path = FOLDER / "whisper-tiny.bin"
    if path.exists():
        return path
    parts = [(host_source / "models/for-tests-ggml-tiny.bin").read_bytes()]
    for name, tensor in read_tensors(WHISPER):
        for pattern, replacement in WHISPER_NAMES.items():
            name = re.sub(pattern, replacement, name)
        is_half = tensor.ndim > 1 and "positional" not in name
        shape = (*tensor.shape, 1) if re.search(r"conv\d\.bias", name) else tensor.shape
        parts += [
            struct.pack(f"<{3 + len(shape)}i", len(shape), len(name), is_half, *reversed(shape)),
            name.encode(),
            tensor.astype("<f2" if is_half else "<f4").tobytes(),
        ]
    FOLDER.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(parts))
    return path
