"""Tensors at odd addresses, as a safetensors file has them if its header has an odd length."""

import copy
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from operators import assert_routed, random_operands
from support import assert_same_bits, scattered, seeded, seeds, unaligned
from unaligned_weights import lengthen_header

import softhalf
import softhalf.torch as st


def test_gemm_takes_unaligned_factors_of_any_shape_on_any_threads():
    for seed in seeds(150):
        with seeded(seed):
            torch.set_num_threads(random.randint(1, 3))
            m, n = random.sample([1, 1, 2, 5, 33, 70, 1100], 2)
            k, batch = random.choice([0, 1, 9, 300]), random.choice([1, 3])
            shapes = [(random.choice([1, batch]), *each) for each in ((m, k), (k, n))]
            shapes.append(random.choice([(n,), (m, 1), (m, n), ()]))
            dtype = random.choice([torch.bfloat16, torch.float16, torch.float32])
            a, b, bias = random_operands(shapes, dtype)
            options = {"alpha": 0.5, "beta": 2, "activation": random.choice([None, "gelu"])}
            out = torch.randn(max(len(a), len(b)), m, n).to(dtype)
            expected = softhalf.gemm(a, b, bias=bias, out=out.clone(), **options)
            a, b, bias, out = (random.choice([x, scattered(x)]) for x in (a, b, bias, out))
            a, b, bias, out = (random.choice([x, *[unaligned(x)] * 2]) for x in (a, b, bias, out))
            assert_same_bits(softhalf.gemm(a, b, bias=bias, out=out, **options), expected)


def test_a_refused_product_with_an_unaligned_factor_writes_nothing():
    memory = torch.randn(3000).half()
    before, b = memory.clone(), unaligned(torch.randn(8, 3000).half())
    with pytest.raises(softhalf.Error, match="overlap"):
        softhalf.gemm(memory[None, -8:], b, out=memory[None])
    assert_same_bits(memory, before)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_write_by_the_owner_of_the_memory_is_seen(mode, backend):
    memory = bytearray(2 * 64 * 64 + 1)
    weight = torch.frombuffer(memory, dtype=torch.float16, offset=1).view(64, 64)
    for value in 1, 2:
        np.frombuffer(memory, np.float16, offset=1)[:] = value
        with mode():
            assert (F.linear(torch.ones(1, 64).half(), weight) == 64 * value).all()
    assert_routed({"mm" if mode is torch.no_grad else "linear": 2})


@pytest.mark.parametrize("update", ["stochastic", "kahan", "master"])
@pytest.mark.parametrize("kind", [st.AdamW, st.SGD])
def test_an_optimizer_steps_unaligned_weights_where_they_lie(kind, update):
    dtypes = torch.bfloat16, torch.float16, torch.float32
    weights = [torch.randn(7, 9).to(dtype) for dtype in dtypes]
    moved = [unaligned(weight) for weight in weights]
    addresses = [weight.data_ptr() for weight in moved]
    for weight, other in zip(weights, moved, strict=True):
        weight.grad = torch.randn_like(weight)
        other.grad = unaligned(weight.grad)
    for each in weights, moved:
        optimizer, scaler = kind(each, lr=0.1, update=update), st.LossScaler(scale=1)
        assert all(scaler.step(optimizer, max_norm=1.0) for _ in range(3))
    for weight, other in zip(weights, moved, strict=True):
        assert_same_bits(other, weight)
    assert [weight.data_ptr() for weight in moved] == addresses


SIZES = {"vocab_size": 96, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.mark.parametrize(
    "config",
    [
        transformers.LlamaConfig(**SIZES, intermediate_size=48, attention_bias=True),
        transformers.GPT2Config(**SIZES, bos_token_id=0, eos_token_id=0),
    ],
    ids=["llama", "gpt2"],
)
def test_a_model_from_a_file_with_an_odd_header_runs_and_trains(config, dtype, tmp_path, backend):
    transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(tmp_path)
    aligned = copy.deepcopy(transformers.AutoModelForCausalLM.from_pretrained(tmp_path))
    lengthen_header(tmp_path / "model.safetensors")
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert all(weight.data_ptr() % 2 == 1 for weight in model.parameters())

    tokens, logits = torch.randint(96, (2, 6)), []
    for each in aligned, model:
        each(tokens, labels=tokens).loss.backward()
        st.AdamW(each.parameters(), lr=0.01).step()
        with torch.inference_mode():
            logits.append(each(tokens[:1, :1]).logits)
    assert_same_bits(*logits)
    assert not st.report().fell_back
