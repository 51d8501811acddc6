"""DDP: replicas round alike, though each has its own data and its own random state."""

import copy

import torch
import torch.distributed as dist
from ranks import run_on_ranks
from support import assert_same_bits
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import parameters_to_vector

import softhalf.torch as st


def of_each_rank(tensor):
    tensors = [torch.empty_like(tensor) for _ in range(dist.get_world_size())]
    dist.all_gather(tensors, tensor.detach())
    return tensors


def make_model(dtype):
    layers = torch.nn.Linear(32, 64), torch.nn.GELU(), torch.nn.Linear(64, 32)
    return torch.nn.Sequential(*layers).to(dtype)


def weights_after_50_steps(rounding_seed):
    model = DistributedDataParallel(make_model(torch.bfloat16))
    optimizer = st.AdamW(model.parameters(), lr=3e-3, seed=rounding_seed)
    losses = []
    for _ in range(50):
        x = torch.randn(32, 32).bfloat16()
        loss = (model(x) - x).float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]
    return of_each_rank(parameters_to_vector(model.parameters()))


def check_the_order_of_the_hooks_sum(rank, dtype):
    """Each column holds one term for each rank, and their mean times 3."""
    big, tiny = 2.0**15, 2.0**-14
    columns = [[big, 3, -big, 3], [big, tiny, -big, 0], [big, -big, 3 * tiny, 3 * tiny]]
    columns += [[big, big, big, 3 * big]]  # 4 values, so that the slices are uneven
    table = torch.tensor(columns).T
    model = DistributedDataParallel(torch.nn.Linear(4, 1, bias=False, dtype=dtype))
    model.register_comm_hook(None, st.fp32_mean_hook)
    model(table[rank].to(dtype)).backward()
    assert_same_bits(model.module.weight.grad[0], (table[3] / 3).to(dtype))


def check_steps_with_the_hook(dtype):
    """Against one process that sums the ranks' gradients itself."""
    model = DistributedDataParallel(make_model(dtype), bucket_cap_mb=0.001)
    model.register_comm_hook(None, st.fp32_mean_hook)
    alone = copy.deepcopy(model.module)
    runs = [(st.AdamW(each.parameters()), st.LossScaler(scale=64)) for each in (model, alone)]
    for _ in range(3):
        x = torch.randn(8, 32).to(dtype)
        for each, (_, scaler) in zip((model, alone), runs, strict=True):
            each.zero_grad()
            scaler.scale(each(x).float().square().mean()).backward()
        for weight in alone.parameters():
            first, second, third = (each.float() for each in of_each_rank(weight.grad))
            weight.grad = ((first + second + third) / 3).to(dtype)
        assert all(scaler.step(optimizer, max_norm=0.01) for optimizer, scaler in runs)
    assert_same_bits(*(parameters_to_vector(each.parameters()) for each in (model, alone)))


def train_rank(rank, _):
    torch.manual_seed(torch.initial_seed() + rank)
    torch.set_num_threads(1 + rank % 2)
    st.enable()
    first, *others = weights_after_50_steps(rounding_seed=0)
    for other in others:
        assert_same_bits(other, first)
    # Ranks that round differently show that the check can fail.
    assert not torch.equal(*weights_after_50_steps(rounding_seed=rank)[:2])
    for dtype in torch.bfloat16, torch.float16, torch.float32:
        check_the_order_of_the_hooks_sum(rank, dtype)
        check_steps_with_the_hook(dtype)


def test_three_ranks_hold_the_weights_of_one_process(tmp_path):
    run_on_ranks(3, train_rank, tmp_path)
