"""A step over a list of weights in any layout has the bits of the bare kernel on dense arrays."""

import random
from functools import partial

import pytest
import torch
from support import assert_same_bits, awkward, seeded, seeds

import softhalf
import softhalf.torch as st

DTYPES = torch.bfloat16, torch.float16, torch.float32


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def reversed_axes(x):
    order = list(reversed(range(x.ndim)))
    return x.permute(order).contiguous().permute(order)


def negated(x):
    return torch._neg_view(-x)


def check_steps(values, lay_out, update="stochastic", moments="bfloat16"):
    weights = [torch.nn.Parameter(lay_out(each.clone())) for each in values]
    optimizer = st.AdamW(weights, lr=0.01, update=update, moments=moments, seed=5)
    rule = softhalf.StepRule("adamw", lr=0.01, weight_decay=0.01, update=update, seed=5)
    bare = []
    for each in values:
        is_half = each.dtype is not torch.float32
        zeros = torch.zeros(each.shape, dtype=getattr(torch, moments if is_half else "float32"))
        extra = {"master": each.float(), "kahan": zeros.bfloat16().clone()}.get(update)
        bare.append((each.clone(), zeros, zeros.clone(), extra if is_half else None))
    for step in 1, 2:
        for number, (weight, (dense, *buffers)) in enumerate(zip(weights, bare, strict=True)):
            gradient = torch.randn_like(dense)
            softhalf.optimizer_step(rule, dense, gradient, *buffers, step=step, tensor=number)
            weight.grad = lay_out(gradient)
        optimizer.step()
    for weight, (dense, moment1, moment2, _) in zip(weights, bare, strict=True):
        assert_same_bits(weight, dense)
        assert_same_bits(optimizer.state[weight]["exp_avg"], moment1)
        assert_same_bits(optimizer.state[weight]["exp_avg_sq"], moment2)
        assert optimizer.state[weight]["step"] == 2


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("lay_out", [channels_last, reversed_axes])
@pytest.mark.parametrize("dtype", DTYPES)
def test_weights_of_many_tiles(dtype, lay_out, threads):
    torch.set_num_threads(threads)
    shapes = (131, 67, 3, 3), (9, 3, 7, 7), (70, 9, 9, 9), (5, 24, 4), (3, 8, 2, 3, 3), (201, 555)
    check_steps([torch.randn(shape).to(dtype) for shape in shapes], lay_out)


def test_any_shape_and_layout_in_any_recipe():
    for seed in seeds(40):
        with seeded(seed):
            shapes = [random.choices([0, 1, 1, 2, 3, 9, 9, 17], k=rank) for rank in range(5)]
            values = [torch.randn(shape).to(random.choice(DTYPES)) for shape in shapes]
            update = random.choice(["stochastic", "nearest", "kahan", "master"])
            check_steps(values, awkward, update, random.choice(["bfloat16", "float32"]))


def test_layouts_that_only_pytorch_can_copy(dtype):
    check_steps([torch.randn([2] * 9).to(dtype)], reversed_axes)
    check_steps([torch.randn(3, 5).to(dtype)], negated)
    check_steps(
        [torch.randn(3, 2).to(dtype)], lambda x: x.new_zeros(8).as_strided((3, 2), (2, 3)).copy_(x)
    )


def test_a_gradient_may_interleave_with_its_weight_or_be_its_transpose():
    memory = torch.randn(300, 300, 2).bfloat16()
    for weight, gradient in (memory[..., 0], memory[..., 1]), (memory[..., 0], memory[..., 0].T):
        right = (weight.float() - gradient.float()).bfloat16()
        weight.grad = gradient
        st.SGD([weight], lr=1, update="nearest").step()
        assert_same_bits(weight, right)


@pytest.mark.parametrize("message", ["must not overlap", "share memory", "exp_avg: must be"])
def test_a_fault_in_the_last_weight_moves_none(message):
    weights = [torch.ones(4, dtype=torch.bfloat16, requires_grad=True) for _ in range(3)]
    for weight in weights:
        weight.grad = torch.ones_like(weight)
    optimizer = st.AdamW(weights, lr=0)
    optimizer.step()
    optimizer.param_groups[0]["lr"] = 1
    if message == "must not overlap":
        weights[2].grad = weights[2].detach()
    elif message == "share memory":
        weights[2].data = weights[2].data[:1].expand(4)
    else:
        optimizer.state[weights[2]]["exp_avg"] = torch.zeros(3, dtype=torch.bfloat16)
    with pytest.raises(softhalf.Error, match=f"parameter 2: .*{message}"):
        optimizer.step()
    assert all((each == 1).all() and optimizer.state[each]["step"] == 1 for each in weights)


def test_autograd_sees_that_a_step_wrote_to_the_weights():
    weight = torch.ones(4, dtype=torch.bfloat16, requires_grad=True)
    weight.grad, loss = torch.ones_like(weight), weight.square().sum()
    st.SGD([weight]).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


class Elsewhere(torch.Tensor):
    """Takes the way of a CUDA tensor, one call for each, to the kernels of the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cpu, is_cuda = False, True


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
@pytest.mark.parametrize("update", ["stochastic", "kahan", "master"])
@pytest.mark.parametrize("kind", [st.AdamW, partial(st.SGD, momentum=0.5)], ids=["AdamW", "SGD"])
def test_the_way_of_cuda_tensors_gives_the_same_bits(kind, update, monkeypatch):
    monkeypatch.setattr(softhalf, "has_cuda", lambda: True)
    values, gradients = torch.randn(2, 3, 100).bfloat16()
    results = []
    for kinds in [torch.Tensor] * 3, [Elsewhere, torch.Tensor, Elsewhere]:
        weights = [each.clone().as_subclass(k) for each, k in zip(values, kinds, strict=True)]
        optimizer = kind([*weights, weights[0]], lr=0.1, update=update)
        for _ in range(3):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient.clone().as_subclass(type(weight))
            st.clip_grad_norm_(weights, 10)
            optimizer.step()
            weights[2][0] = 0
        results.append(torch.stack(weights))
    assert_same_bits(*results)
