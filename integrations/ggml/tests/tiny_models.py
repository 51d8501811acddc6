"""Small models with random weights, which have the graphs of the large ones."""

from dataclasses import dataclass, field
from pathlib import Path

import gguf
import numpy as np
from hosts import Floats

Shapes = dict[str, tuple[int, ...]]

# No size fills whole vectors or tiles, and a sum takes more than one run of 128.
VOCABULARY, WIDTH, HIDDEN, HEADS, KV_HEADS, HEAD, EXPERTS, BUCKETS = 211, 192, 224, 6, 2, 32, 5, 32
LAYERS, CONTEXT = 2, 1024
QUERIES, KEYS = HEADS * HEAD, KV_HEADS * HEAD


def attention(prefix: str, keys: int = KEYS, output: str = "output") -> Shapes:
    return {
        f"{prefix}_norm.weight": (WIDTH,),
        f"{prefix}_q.weight": (QUERIES, WIDTH),
        f"{prefix}_k.weight": (keys, WIDTH),
        f"{prefix}_v.weight": (keys, WIDTH),
        f"{prefix}_{output}.weight": (WIDTH, QUERIES),
    }


def feed_forward(suffix: str = "", *experts: int) -> Shapes:
    return {
        "ffn_norm.weight": (WIDTH,),
        f"ffn_gate{suffix}.weight": (*experts, HIDDEN, WIDTH),
        f"ffn_up{suffix}.weight": (*experts, HIDDEN, WIDTH),
        f"ffn_down{suffix}.weight": (*experts, WIDTH, HIDDEN),
    }


def stack(layer: Shapes, prefix: str = "") -> Shapes:
    blocks = {f"{prefix}blk.{i}.{n}": shape for i in range(LAYERS) for n, shape in layer.items()}
    return blocks | {f"{prefix}output_norm.weight": (WIDTH,)}


def with_biases(weights: Shapes) -> Shapes:
    return weights | {name.replace("weight", "bias"): shape[:1] for name, shape in weights.items()}


def merged(keys: int, up: int) -> Shapes:
    """A layer with one matrix for q, k and v, and none for a gate."""
    return {
        "attn_norm.weight": (WIDTH,),
        "attn_qkv.weight": (QUERIES + 2 * keys, WIDTH),
        "attn_output.weight": (WIDTH, QUERIES),
        "ffn_norm.weight": (WIDTH,),
        "ffn_up.weight": (up, WIDTH),
        "ffn_down.weight": (WIDTH, HIDDEN),
    }


@dataclass(frozen=True)
class Model:
    architecture: str
    tensors: Shapes
    metadata: dict[str, int | float | str | list[int]] = field(default_factory=dict)


DENSE = attention("attn") | feed_forward()
BIASES: Shapes = {"attn_q.bias": (QUERIES,), "attn_k.bias": (KEYS,), "attn_v.bias": (KEYS,)}
HEAD_NORMS: Shapes = {"attn_q_norm.weight": (HEAD,), "attn_k_norm.weight": (HEAD,)}
POST_NORMS: Shapes = {"post_attention_norm.weight": (WIDTH,), "post_ffw_norm.weight": (WIDTH,)}
MIXTURE = (
    attention("attn") | feed_forward("_exps", EXPERTS) | {"ffn_gate_inp.weight": (EXPERTS, WIDTH)}
)
T5 = attention("attn", QUERIES, "o") | feed_forward() | {"attn_rel_b.weight": (BUCKETS, HEADS)}
GPT2 = with_biases(stack(merged(QUERIES, HIDDEN)))

MODELS = {
    "llama3": Model("llama", stack(DENSE) | {"rope_freqs.weight": (HEAD // 2,)}),
    "llama-linear": Model(
        "llama", stack(DENSE), {"rope.scaling.type": "linear", "rope.scaling.factor": 4.0}
    ),
    "qwen2-yarn": Model(
        "qwen2",
        stack(DENSE | BIASES),
        {
            "rope.scaling.type": "yarn",
            "rope.scaling.factor": 4.0,
            "rope.scaling.original_context_length": 256,
        },
    ),
    "qwen2vl": Model("qwen2vl", stack(DENSE | BIASES), {"rope.dimension_sections": [4, 6, 6, 0]}),
    "qwen3": Model("qwen3", stack(DENSE | HEAD_NORMS)),
    "qwen3moe": Model(
        "qwen3moe",
        stack(MIXTURE | HEAD_NORMS),
        {"expert_count": EXPERTS, "expert_used_count": 2, "expert_feed_forward_length": HIDDEN},
    ),
    "gemma2": Model(
        "gemma2",
        stack(DENSE | POST_NORMS),
        {
            "attention.sliding_window": 45,
            "attn_logit_softcapping": 3.0,
            "final_logit_softcapping": 4.0,
        },
    ),
    "gemma3": Model(
        "gemma3",
        stack(DENSE | POST_NORMS | HEAD_NORMS),
        {
            "attention.sliding_window": 45,
            "attention.sliding_window_pattern": 2,
            "rope.freq_base": 1e6,
        },
    ),
    "phi3-longrope": Model(
        "phi3",
        stack(merged(KEYS, 2 * HIDDEN))
        | {f"rope_factors_{length}.weight": (12,) for length in ("long", "short")},
        {
            "rope.dimension_count": 24,
            "rope.scaling.attn_factor": 1.2,
            "rope.scaling.original_context_length": 128,
        },
    ),
    "gpt2": Model(
        "gpt2",
        GPT2 | {"position_embd.weight": (CONTEXT, WIDTH)},
        {"attention.head_count_kv": HEADS},
    ),
    "t5": Model(
        "t5",
        stack(T5, "enc.") | stack(T5 | attention("cross_attn", QUERIES, "o"), "dec."),
        {"attention.head_count_kv": HEADS, "attention.relative_buckets_count": BUCKETS},
    ),
}
# The backend leaves some of their nodes to the host.
DECLINED = {
    "bloom": Model(
        "bloom",
        GPT2 | with_biases({"token_embd_norm.weight": (WIDTH,)}),
        {"attention.head_count_kv": HEADS},
    ),
}


def add_tensor(writer: gguf.GGUFWriter, name: str, tensor: Floats, dtype: str) -> None:
    """As llama.cpp's converter does, it leaves vectors, routers and biases in f32."""
    is_weights = tensor.ndim > 1 and "gate_inp" not in name and "rel_b" not in name
    kind = gguf.GGMLQuantizationType[dtype.upper() if is_weights else "F32"]
    writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)


def finish(writer: gguf.GGUFWriter, path: Path) -> Path:
    """Writes the file, which appears only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    writer.write_header_to_file(partial)
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.rename(path)


def write(name: str, dtype: str, folder: Path) -> Path:
    """Whatever the dtype, the weights are values that both bf16 and f16 hold."""
    model = (MODELS | DECLINED)[name]
    writer = gguf.GGUFWriter(None, model.architecture)
    writer.add_tokenizer_model("no_vocab")
    metadata = {
        "vocab_size": VOCABULARY,
        "block_count": LAYERS,
        "context_length": CONTEXT,
        "embedding_length": WIDTH,
        "feed_forward_length": HIDDEN,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.key_length": HEAD,
        "attention.value_length": HEAD,
        "attention.layer_norm_epsilon": 1e-5,
        "attention.layer_norm_rms_epsilon": 1e-6,
    } | model.metadata
    for key, value in metadata.items():
        kind = gguf.GGUFValueType.get_type(value)
        kind = gguf.GGUFValueType.UINT32 if isinstance(value, int) else kind
        writer.add_key_value(f"{model.architecture}.{key}", value, kind)
    random = np.random.default_rng(1)
    for key, shape in (model.tensors | {"token_embd.weight": (VOCABULARY, WIDTH)}).items():
        steps = random.integers(-127, 128, shape)
        # T5 does not scale its scores.
        unit = 2.0**-12 if name == "t5" and key.endswith("_q.weight") else 2.0**-10
        tensor = steps * unit if len(shape) > 1 else 1 + steps / 256
        add_tensor(writer, key, tensor.astype(np.float32), dtype)
    return finish(writer, folder / f"{name}-{dtype}.gguf")
