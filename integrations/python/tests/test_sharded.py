"""FSDP2 and other DTensors: every result has the bits of one process that holds whole tensors."""

import copy
import math
from functools import partial

import pytest
import torch
import torch.distributed.checkpoint as dcp
from ranks import run_on_ranks
from support import assert_same_bits
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard

import softhalf
import softhalf.torch as st

OPTIMIZERS = (
    partial(st.AdamW, lr=0.01),
    partial(st.Adam, lr=0.01, weight_decay=0.1, update="kahan"),
    partial(st.SGD, lr=0.1, momentum=0.9, update="master"),
)


def make_model(dtype):
    """On three ranks, its shards are uneven, and some are empty."""
    sizes = (190, 131), (131, 4), (4, 1)
    return torch.nn.Sequential(*(torch.nn.Linear(*each, dtype=dtype) for each in sizes))


def sharded_copy(model):
    return fully_shard(copy.deepcopy(model), mesh=init_device_mesh("cpu", (3,)))


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def assert_same_weights(weights, others):
    for weight, other in zip(weights, others, strict=True):
        assert_same_bits(whole(weight), whole(other))


def backward(model, others, scale=1.0):
    """A pass of the sharded model on this rank's data. The others get its gradients."""
    model.zero_grad()
    x = torch.randn(3, 8, 190)[torch.distributed.get_rank()].to(model[0].weight.dtype)
    (model(x).float().square().mean() * scale).backward()
    for other in others:
        for weight, twin in zip(model.parameters(), other.parameters(), strict=True):
            twin.grad = (weight.grad if isinstance(twin, DTensor) else whole(weight.grad)).clone()


def check_fsdp_and_its_checkpoints(make_optimizer, folder):
    plain = make_model(torch.bfloat16)
    models = [sharded_copy(plain), plain]
    assert min(each.to_local().numel() for each in models[0].parameters()) == 0 or is_first_rank()
    optimizers = [make_optimizer(each.parameters()) for each in models]

    def train():
        for _ in range(2):
            backward(models[0], models[1:])
            norms = {st.clip_grad_norm_(each.parameters(), 1e-4).item() for each in models}
            assert len(norms) == 1
            assert min(norms) > 1e-4
            for optimizer in optimizers:
                optimizer.step()
        for model in models[1:]:
            assert_same_weights(models[0].parameters(), model.parameters())

    def state_of(model, optimizer):
        return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer), strict=True))

    train()
    dcp.save(state_of(models[0], optimizers[0]), checkpoint_id=folder)
    for model in sharded_copy(make_model(torch.bfloat16)), make_model(torch.bfloat16):
        state = state_of(model, optimizer := make_optimizer(model.parameters(), seed=9))
        dcp.load(state, checkpoint_id=folder)
        set_state_dict(
            model, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"]
        )
        models.append(model)
        optimizers.append(optimizer)
    models.append(sharded_copy(plain))  # which takes the state of whole tensors
    optimizers.append(make_optimizer(models[-1].parameters()))
    optimizers[-1].load_state_dict(optimizers[1].state_dict())
    train()


def is_first_rank():
    return torch.distributed.get_rank() == 0


def check_an_overflow_on_one_rank():
    plain = make_model(torch.float16)
    model = sharded_copy(plain)
    runs = [(st.AdamW(each.parameters()), st.LossScaler(scale=256)) for each in (model, plain)]
    for step in range(3):
        backward(model, [plain], runs[0][1].get_scale())
        if step == 1:
            plain[2].bias.grad.fill_(torch.inf)
            model[2].bias.grad.to_local().fill_(torch.inf)  # which only the first rank holds
        for optimizer, scaler in runs:
            assert scaler.step(optimizer, max_norm=0.1) == (step != 1)
    assert runs[0][1].get_scale() == 128
    assert_same_weights(model.parameters(), plain.parameters())


def check_placements(mesh, placements):
    split = partial(distribute_tensor, device_mesh=mesh, placements=placements, src_data_rank=None)
    shapes = (2, 7), (12, 1024), (10, 5, 701), (4, 2)
    plain = [torch.randn(shape).bfloat16() for shape in shapes]
    weights = [split(each.clone()) for each in plain]
    for order in 2, 1, math.inf:
        for weight, twin in zip(weights, plain, strict=True):
            twin.grad = torch.randn_like(twin)
            weight.grad = split(twin.grad.clone())
        assert st.clip_grad_norm_(weights, 1, order) == st.clip_grad_norm_(plain, 1, order)
    for each in weights, plain:
        st.AdamW(each, lr=0.01).step()
        st.get_ema_multi_avg_fn(0.9)(each, [weight.grad for weight in each], 1)
    assert_same_weights(weights, plain)


def check_partial_sums(mesh):
    weight = distribute_tensor(torch.zeros(5), mesh, [Shard(0)])
    weight.grad = DTensor.from_local(torch.ones(5), mesh, [Partial()])
    st.SGD([weight], lr=1).step()
    assert whole(weight).tolist() == [-3] * 5
    assert st.clip_grad_norm_(weight, 1, math.inf) == 3
    for message, placement in (
        ("partial", Partial()),
        ("one block", _StridedShard(0, split_factor=2)),
    ):
        weight = DTensor.from_local(torch.ones(4), mesh, [placement])
        weight.grad = DTensor.from_local(torch.ones(4), mesh, [placement])
        with pytest.raises(softhalf.Error, match=f"parameter 0: .*{message}"):
            st.SGD([weight]).step()


def on_three_ranks(_, folder):
    st.enable()
    for number, make_optimizer in enumerate(OPTIMIZERS):
        check_fsdp_and_its_checkpoints(make_optimizer, folder / str(number))
    check_an_overflow_on_one_rank()
    mesh = init_device_mesh("cpu", (3,))
    for placement in Shard(0), Shard(1), Replicate():
        check_placements(mesh, [placement])
    check_partial_sums(mesh)


def on_a_square(*_):
    mesh = init_device_mesh("cpu", (2, 2))
    for placements in (
        [Replicate(), Shard(0)],
        [Shard(0), Shard(1)],
        [Shard(0), Shard(0)],
        [_StridedShard(0, split_factor=2), Shard(0)],
    ):
        check_placements(mesh, placements)


def test_uneven_and_empty_shards(tmp_path):
    run_on_ranks(3, on_three_ranks, tmp_path)


@pytest.mark.slow
def test_a_mesh_of_two_axes(tmp_path):
    run_on_ranks(4, on_a_square, tmp_path)
