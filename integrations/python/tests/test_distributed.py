"""Replicas under DDP round alike, though each has its own data and its own random state."""

import torch
import torch.distributed as dist
from support import assert_same_bits

import softhalf.torch


def train_rank(rank, folder, seed):
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    torch.manual_seed(seed + rank)
    torch.set_num_threads(1 + rank)
    softhalf.torch.enable()
    results = {}
    # The second run, in which the ranks round differently, shows that the test can fail.
    for name, rounding_seed in ("alike", 0), ("apart", rank):
        layers = torch.nn.Linear(32, 64), torch.nn.GELU(), torch.nn.Linear(64, 32)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).bfloat16())
        optimizer = softhalf.torch.AdamW(model.parameters(), lr=3e-3, seed=rounding_seed)
        losses = []
        for _ in range(50):
            x = torch.randn(32, 32).bfloat16()
            loss = (model(x) - x).float().square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
        assert losses[-1] < 0.7 * losses[0]
        results[name] = torch.nn.utils.parameters_to_vector(model.parameters())
    torch.save(results, folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_ranks_hold_identical_weights_after_50_steps(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_rank, (tmp_path, torch.initial_seed()), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert_same_bits(first["alike"], second["alike"])
    assert not torch.equal(first["apart"], second["apart"])
