"""Runs a function on several ranks, which meet through a file and talk over the loopback device."""

import multiprocessing
import os
from datetime import timedelta

import torch
import torch.distributed as dist


def _run_rank(rank, ranks, function, folder, seed):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    meeting = f"file://{folder}/meeting"
    dist.init_process_group("gloo", meeting, timedelta(minutes=3), rank=rank, world_size=ranks)
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    function(rank, folder)
    dist.barrier()
    dist.destroy_process_group()


def run_on_ranks(ranks, function, folder):
    """Calls function(rank, folder) on each. All start with the same random state."""
    # One process imports these, which takes longer than the ranks' work, and forks the ranks.
    multiprocessing.set_forkserver_preload(["torch._dynamo", "torch.distributed.fsdp", "pytest"])
    arguments = ranks, function, folder, torch.initial_seed()
    torch.multiprocessing.start_processes(_run_rank, arguments, ranks, start_method="forkserver")
