"""A master copy or a Kahan buffer never undoes what others wrote to the weights."""

import copy

import pytest
import torch
from support import assert_same_bits, scattered

import softhalf
import softhalf.torch as st


@pytest.fixture(params=["master", "kahan"])
def update(request):
    return request.param


def train(optimizer, steps):
    for _ in range(steps):
        for weight in optimizer.param_groups[0]["params"]:
            weight.grad = torch.randn_like(weight)
        optimizer.step()


def assert_a_step_of_zero_keeps(optimizer, weight):
    before = weight.detach().clone()
    optimizer.param_groups[0]["lr"] = 0
    train(optimizer, 1)
    assert_same_bits(weight, before)


@pytest.mark.parametrize("name", ["AdamW", "SGD"])
def test_training_by_pytorch_in_between_is_kept(name, update, dtype):
    weight = torch.randn(4000).to(dtype).requires_grad_()
    options = {"eps": 0.1} if name == "AdamW" else {"momentum": 0.5}
    optimizer = getattr(st, name)([weight], lr=0.1, update=update, **options)
    stock = getattr(torch.optim, name)([weight])
    train(optimizer, 3)
    stock.load_state_dict(optimizer.state_dict())
    train(stock, 10)
    optimizer.load_state_dict(stock.state_dict())
    assert_a_step_of_zero_keeps(optimizer, weight)


WRITES = {
    "in place": lambda weight, values: weight.detach().copy_(values),
    "through data": lambda weight, values: weight.data.copy_(values),
    "new memory": lambda weight, values: setattr(weight, "data", scattered(values)),
    "one element": lambda weight, values: weight.data[-1, -1:].fill_(2**-14),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("scale", [0, 2**-12, 64])
def test_overwritten_weights_are_kept(write, scale, update, dtype):
    torch.set_num_threads(3)
    weight = (100 + torch.rand(500, 401)).to(dtype).requires_grad_()
    optimizer = st.AdamW([weight], lr=0.01, update=update)
    train(optimizer, 3)
    WRITES[write](weight, (torch.rand(weight.shape) * scale).to(dtype))
    assert_a_step_of_zero_keeps(optimizer, weight)


def test_weights_that_were_restored_after_a_nan_are_kept(update, dtype):
    weight = torch.ones(5, dtype=dtype, requires_grad=True)
    optimizer = st.SGD([weight], update=update)
    weight.grad = torch.full_like(weight, torch.nan)
    optimizer.step()
    weight.data.fill_(1)
    assert_a_step_of_zero_keeps(optimizer, weight)


def test_small_updates_still_count_beside_weights_that_are_pruned_at_each_step(update):
    weight = torch.ones(2, 100, dtype=torch.bfloat16, requires_grad=True)
    optimizer = st.SGD([weight], lr=2**-10, update=update)
    weight.grad = torch.ones_like(weight)
    for _ in range(256):
        weight.data[0] = 0
        optimizer.step()
    assert weight.tolist() == [[-(2**-10)] * 100, [0.75] * 100]


def test_the_model_may_be_loaded_after_its_optimizer(update, dtype):
    weight, resumed_weight = (torch.randn(500).to(dtype).requires_grad_() for _ in range(2))
    optimizer, resumed = st.AdamW([weight], update=update), st.AdamW([resumed_weight])
    train(optimizer, 3)
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    resumed_weight.detach().copy_(weight)
    resumed_weight.grad = weight.grad
    optimizer.step()
    resumed.step()
    torch.testing.assert_close(
        resumed.state[resumed_weight], optimizer.state[weight], rtol=0, atol=0
    )


def test_what_a_step_left_is_never_taken_for_stale(update, dtype):
    """On every finite weight, with steps near half an ulp. The bare kernel is the oracle."""
    weight = torch.arange(-(2**15), 2**15).short().view(dtype)
    weight = weight[weight.abs() < torch.finfo(dtype).max / 2]
    bare, rule = weight.clone(), softhalf.StepRule("sgd", lr=1, update=update)
    extra = bare.float() if update == "master" else torch.zeros_like(bare, dtype=torch.bfloat16)
    weight.grad_dtype = torch.float32
    optimizer, info = st.SGD([weight], lr=1, update=update), torch.finfo(dtype)
    for step in range(1, 41):
        ulp = bare.float().abs().clamp(min=info.tiny).log2().floor().exp2() * info.eps
        quarters = torch.randint(-4, 5, bare.shape) + torch.randint(-1, 2, bare.shape) * 2**-15
        weight.grad = ulp * quarters / 4
        optimizer.step()
        softhalf.optimizer_step(rule, bare, weight.grad, extra=extra, step=step)
    assert_same_bits(weight, bare)
    assert_same_bits(
        optimizer.state[weight]["master" if update == "master" else "compensation"], extra
    )
