"""Whole graphs, on tiny models of each architecture."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest
from hosts import AARCH64, PREBUILT, Host
from tiny_models import MODELS

Tiny = Callable[[str, str], Path]

TOKENS = 150
# What rounding the activations and the cache may cost: some ulps of the format.
LIMITS = {"bf16": 2**-6, "f16": 2**-9}


@pytest.mark.parametrize("name", MODELS)
def test_runs_in_one_split_near_the_hosts_f32(host: Host, tiny: Tiny, name: str) -> None:
    exact = host.logits(tiny(name, "f32"), device="none", flash=0, cache="f32", tokens=TOKENS)
    for dtype, flash in ("bf16", 1), ("f16", 0):
        logits = host.logits(tiny(name, dtype), flash=flash, cache=dtype, tokens=TOKENS)
        assert logits.splits() == {1}
        assert "declined" not in logits.log
        assert logits.distance_to(exact) < LIMITS[dtype]


@pytest.mark.parametrize("name", MODELS)
def test_bits_depend_on_nothing(host: Host, tiny: Tiny, name: str) -> None:
    model = tiny(name, "bf16")
    first = host.logits(model, tokens=TOKENS)
    variants: list[dict[str, object]] = [{"chunks": "1,2,40,3,1,64", "threads": 3}]
    # The host's T5 takes one sequence, and rounds the encoder's keys only for flash attention.
    if name != "t5":
        variants += [
            {"chunks": "70,1", "flash": 0},
            {"sequences": 3, "ubatch": 50},
            {"sequences": 3, "unified": 1, "chunks": "100,1"},
            {"sequences": 2, "unified": 1, "flash": 0, "ubatch": 77},
        ]
    for variant in variants:
        assert host.logits(model, "", tokens=TOKENS, **variant).has_bits_of(first), variant


def test_the_host_chooses_flash_attention(host: Host, tiny: Tiny) -> None:
    assert re.search("Flash Attention.* enabled", host.logits(tiny("gemma2", "f16")).log)


def test_levels_agree(host: Host, tiny: Tiny) -> None:
    model = tiny("qwen2-yarn", "f16")
    first = host.logits(model, chunks="60,1")
    for level in host.levels():
        assert host.logits(model, level, chunks="60,1").has_bits_of(first), level


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_aarch64_agrees(tiny: Tiny, name: str) -> None:
    model = tiny(name, "bf16")
    assert AARCH64.logits(model, chunks="60,1").has_bits_of(PREBUILT.logits(model))


def test_shifts_its_cache(host: Host, tiny: Tiny) -> None:
    model = tiny("llama3", "f16")
    exact = host.logits(tiny("llama3", "f32"), device="none", chunks="40,8", shift=25)
    assert host.logits(model, chunks="40,8", shift=25).distance_to(exact) < LIMITS["f16"]


@pytest.mark.parametrize(("dtype", "cache"), [("q8_0", "f16"), ("f16", "q8_0")])
def test_leaves_quantised_tensors_to_the_host(
    host: Host, tiny: Tiny, dtype: str, cache: str
) -> None:
    logits = host.logits(tiny("qwen3", dtype), cache=cache, flash=1)
    assert any("softhalf: declined" in line and "q8_0" in line for line in logits.log.splitlines())
    assert logits.distance_to(host.logits(tiny("qwen3", "f32"), device="none")) < 2**-5


@pytest.mark.parametrize("flash", [0, 1])
def test_leaves_alibi_to_the_host(host: Host, tiny: Tiny, flash: int) -> None:
    logits = host.logits(tiny("bloom", "f16"), flash=flash, threads=2)
    assert "softhalf lacks ALiBi" in logits.log
    exact = host.logits(tiny("bloom", "f32"), device="none", flash=0, cache="f32")
    assert logits.distance_to(exact) < LIMITS["f16"]
