"""softhalf-generate gives the text of transformers in fp32."""

import json
import shutil
from functools import partial

import pytest
import torch
from programs import SMOLLM2, answer, download, refusal
from tokenizers import Tokenizer, models
from tokenizers import pre_tokenizers as pre
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

generate = partial(answer, "softhalf-generate")
QUESTION = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"
DIGEST = "29b2ecd960076dd1"  # of six tokens after that


@pytest.fixture(scope="module")
def smollm2():
    return download(SMOLLM2, "model.safetensors")


def test_smollm2_continues_as_in_transformers(smollm2):
    tokenizer = AutoTokenizer.from_pretrained(smollm2)
    model = AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32)
    long = "".join(f"Line {n} is café 🙂.\n" for n in range(40))
    for prompt in QUESTION, "def fibonacci(n):", long:
        ids = tokenizer(prompt, return_tensors="pt").input_ids
        new = model.generate(ids, max_new_tokens=24, do_sample=False)[0, ids.shape[1] :]
        text, _ = generate(smollm2, "--prompt", prompt, "--tokens", 24)
        assert text == tokenizer.decode(new, skip_special_tokens=True)


@pytest.mark.parametrize("options", [[], ["--threads", 3], ["--level", "sse2"]])
def test_the_digest_is_the_same_at_any_level_and_threads(smollm2, options):
    assert generate(smollm2, "--prompt", QUESTION, "--tokens", 6, *options)[1] == DIGEST


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["aarch64", "armv7"])
def test_the_digest_is_the_same_on_arm(smollm2, preset):
    options = "--prompt", QUESTION, "--tokens", 6, "--threads", 2
    assert generate(smollm2, *options, preset=preset) == ("The capital of France is Paris", DIGEST)


def test_sampling_follows_its_seed(smollm2):
    story = partial(generate, smollm2, "--prompt", "Once", "--tokens", 12)
    first, again, other = (story("--temperature", 1, "--seed", seed) for seed in (1, 1, 2))
    assert first == again and first[0] != other[0]
    assert story("--temperature", 1, "--top-k", 1) == story()


WORDS = 96
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e3,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
TINY = {
    "llama 3": ("llama", torch.bfloat16, {"rope_parameters": LLAMA3_ROPE}),
    "biases": ("llama", torch.float32, {"attention_bias": True, "mlp_bias": True}),
    "linear": ("llama", torch.float16, {"rope_parameters": {"rope_type": "linear", "factor": 2.0}}),
    "mistral": ("mistral", torch.float16, {"head_dim": 22, "sliding_window": 300}),
    "qwen2": ("qwen2", torch.bfloat16, {"tie_word_embeddings": True}),
    "qwen3": ("qwen3", torch.bfloat16, {"head_dim": 24}),
}


def letters(ids):
    return "".join(chr(0x4E00 + each) for each in ids)


def save_tiny(folder, name):
    """In shards, with a token for each letter. Gives the model in fp32."""
    kind, dtype, options = TINY[name]
    sizes = {"hidden_size": 60, "intermediate_size": 77, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 6, "num_key_value_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=WORDS, **sizes, **heads, **options)
    config.eos_token_id = None
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    for name, weight in model.named_parameters():
        weight.data.normal_(1 if "norm" in name else 0, 0.2)
    model.save_pretrained(folder, max_shard_size=30_000)
    tokenizer = Tokenizer(models.BPE({letters([n]): n for n in range(WORDS)}, []))
    tokenizer.pre_tokenizer = pre.Digits()
    tokenizer.save(str(folder / "tokenizer.json"))
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", TINY)
def test_each_token_of_a_tiny_model_is_the_likeliest_in_transformers(tmp_path, name):
    model = save_tiny(tmp_path, name)
    prompt = torch.randint(WORDS, (200,)).tolist()
    text, _ = generate(tmp_path, "--prompt", letters(prompt), "--tokens", 60)
    new = torch.tensor([ord(letter) - 0x4E00 for letter in text])
    logits = model(torch.tensor([prompt + new.tolist()])).logits[0, 199:-1]
    assert len(new) == 60
    # Where two nearly tie, rounding may choose either.
    assert (logits.amax(1) - logits[range(60), new] < 0.02).all()


def test_the_rope_keys_of_transformers_4_mean_the_same(tmp_path):
    save_tiny(tmp_path, "llama 3")
    newer = generate(tmp_path, "--prompt", letters(range(50)))
    scaling = {key: value for key, value in LLAMA3_ROPE.items() if key != "rope_theta"}
    edit_config(tmp_path, rope_parameters=None, rope_theta=5e3, rope_scaling=scaling)
    assert generate(tmp_path, "--prompt", letters(range(50))) == newer


def test_it_stops_at_an_end_token_and_at_the_end_of_the_context(tmp_path):
    save_tiny(tmp_path, "mistral")
    text, _ = generate(tmp_path, "--prompt", letters([1] * 290), "--tokens", 10**9)
    assert len(text) == 11
    ends = {"eos_token_id": [WORDS, ord(text[5]) - 0x4E00]}
    (tmp_path / "generation_config.json").write_text(json.dumps(ends))
    assert generate(tmp_path, "--prompt", letters([1] * 290))[0] == text[: text.index(text[5])]
    message = refusal("softhalf-generate", tmp_path, "--prompt", letters([1] * 301))
    assert "301 tokens, and the model takes 300" in message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gemma2"}, "the model gemma2 is not supported"),
        ({"hidden_act": "gelu"}, "the activation gelu"),
        ({"rope_scaling": {"type": "yarn"}}, "the RoPE scaling yarn"),
        ({"quantization_config": {}}, "quantised"),
        ({"hidden_size": -1}, "hidden_size must be"),
        ({"vocab_size": "many"}, "vocab_size has the wrong type"),
        ({"eos_token_id": [2, 1e300]}, "1e+300 is not a token id"),
        ({"rope_scaling": json.loads("[" * 99 + "]" * 99)}, "nested over 64 deep"),
        ({"intermediate_size": 5}, "gate_proj.weight has another shape"),
        ({"num_hidden_layers": 31}, "the checkpoint has no model.layers.30"),
    ],
)
def test_other_models_are_refused_by_name(tmp_path, smollm2, changes, cause):
    shutil.copy(smollm2 / "config.json", tmp_path)
    for name in "tokenizer.json", "model.safetensors":
        (tmp_path / name).symlink_to(smollm2 / name)
    edit_config(tmp_path, **changes)
    assert cause in refusal("softhalf-generate", tmp_path, "--prompt", "a")
