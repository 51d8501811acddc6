"""Files pass between softhalf::safetensors and the format's own library, in both directions."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

COPY = Path(os.environ["SOFTHALF_BUILD"]) / "softhalf-safetensors-copy"
DTYPES = (
    "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64 "
    "complex64 float8_e4m3fn float8_e5m2"
)
TENSORS = {
    f'{dtype} "é\\ {shape}': (3 * torch.rand(shape)).to(getattr(torch, dtype))
    for dtype in DTYPES.split()
    for shape in [(), (0, 3), (3,), (1,) * 9 + (5,)]
}
METADATA = {"format": "pt", "note": "naïve\n🙂"}


def described(tensors):
    return {
        name: (x.dtype, x.shape, x.flatten().view(torch.uint8).tolist())
        for name, x in tensors.items()
    }


@pytest.mark.parametrize("padding", [0, 1, 4])
def test_a_file_keeps_every_bit(tmp_path, padding):
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    save_file(TENSORS, theirs, METADATA)
    file = theirs.read_bytes()
    end = 8 + int.from_bytes(file[:8], "little")
    header = file[8:end] + b" " * padding
    theirs.write_bytes(len(header).to_bytes(8, "little") + header + file[end:])
    subprocess.run([COPY, theirs, ours], check=True)
    assert described(load_file(ours)) == described(TENSORS)
    assert safe_open(ours, "pt").metadata() == METADATA


def test_shards_hold_what_their_index_says(tmp_path):
    save_file(TENSORS, tmp_path / "whole")
    subprocess.run([COPY, tmp_path / "whole", tmp_path, "100"], check=True)
    index = json.loads((tmp_path / "model.safetensors.index.json").read_text())
    shards = {name: load_file(tmp_path / name) for name in set(index["weight_map"].values())}
    found = {name: shards[shard][name] for name, shard in index["weight_map"].items()}
    assert described(found) == described(TENSORS)
    assert all(sum(x.nbytes for x in shard.values()) <= 100 for shard in shards.values())
    assert index["metadata"]["total_size"] == sum(x.nbytes for x in TENSORS.values())
