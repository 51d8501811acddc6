"""The optimizers and the loss scaler keep to the conventions of Python and `torch.optim`."""

import copy
import pickle
from functools import partial

import pytest
import torch
from support import assert_same_bits

import softhalf
import softhalf.torch as st

KINDS = {
    "AdamW": (partial(st.AdamW, weight_decay=0), partial(torch.optim.AdamW, weight_decay=0)),
    "SGD": (partial(st.SGD, momentum=0.5), partial(torch.optim.SGD, momentum=0.5)),
}
COPIES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
    "oldest pickle": lambda value: pickle.loads(pickle.dumps(value, protocol=0)),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param][0]


@pytest.fixture(params=COPIES)
def copied(request):
    return COPIES[request.param]


def with_gradient(value, dtype=torch.bfloat16):
    weight = torch.zeros(5, dtype=dtype, requires_grad=True)
    weight.grad = torch.full_like(weight, value)
    return weight


@pytest.mark.parametrize("how", ["step", "a function", "the loss scaler"])
def test_a_compiled_step_has_the_bits_of_an_eager_one(kind, how):
    def train(compile):
        weights = [with_gradient(sign) for sign in (1, -1, 1, -1)]
        optimizer = kind(weights, lr=0.1, update="master", moments="float32")
        scaler = st.LossScaler(scale=1, growth_interval=10)
        steps = {
            "step": optimizer.step,
            "a function": lambda: optimizer.step(),
            "the loss scaler": lambda: scaler.step(optimizer),
        }
        step = compile(steps[how])
        for _ in range(5):
            step()
        return torch.stack(weights)

    torch.compiler.reset()
    weights = train(partial(torch.compile, backend="aot_eager"))
    assert_same_bits(weights, train(lambda step: step))
    assert kind.func is st.SGD or weights[:, 0].tolist() == [-0.5, 0.5, -0.5, 0.5]


def test_a_compiled_loss_follows_the_scale():
    scaler, optimizer = st.LossScaler(scale=8), st.SGD([with_gradient(torch.inf)])
    scale = torch.compile(lambda loss: scaler.scale(loss), backend="aot_eager")
    for expected in 8, 4, 2:
        assert scale(torch.ones(())) == expected
        scaler.step(optimizer)


def test_a_copy_of_a_loss_scaler_goes_its_own_way(copied):
    scaler = st.LossScaler(scale=4, growth_interval=2, growth_factor=3, min_scale=2, max_scale=99)
    optimizer = st.SGD([with_gradient(1)])
    scaler.step(optimizer)
    twin = copied(scaler)
    assert twin.state_dict() == scaler.state_dict()
    twin.step(optimizer)
    assert (twin.get_scale(), scaler.get_scale()) == (12, 4)


def test_a_rule_and_a_range_can_be_copied(copied):
    options = {"lr": 0.1, "weight_decay": 0.2, "gradient_scale": 3, "seed": 2**63}
    for rule in (
        softhalf.StepRule("adam", betas=(0.5, 0.6), eps=0.1, **options),
        softhalf.StepRule("sgd", momentum=0.5, nesterov=True, update="nearest", **options),
        softhalf.StepRule("sgd", momentum=0.5, dampening=0.3, **options),
    ):
        arrays = torch.rand(4, 500).bfloat16()
        again = arrays.clone()
        softhalf.optimizer_step(rule, *arrays, step=2)
        softhalf.optimizer_step(copied(rule), *again, step=2)
        assert_same_bits(again, arrays)
    values = torch.tensor([0, 1e-9, 1e-6, 3, -1e5, torch.nan]).repeat_interleave(torch.arange(1, 7))
    found = copied(softhalf.fp16_range(values))
    assert (found.zero, found.vanishing, found.subnormal, found.normal) == (1, 2, 3, 4)
    assert (found.overflowing, found.non_finite, found.largest) == (5, 6, 1e5)


@pytest.mark.parametrize("steps", [0, 2])
def test_a_users_entries_in_the_state_are_kept(kind, steps):
    weight = with_gradient(1)
    optimizer, resumed = kind([weight], update="master"), kind([weight])
    held, average = optimizer.state[weight], torch.rand(3)
    held.update(note="frozen later", average=average)
    optimizer.state["epoch"] = {"count": 7}
    for _ in range(steps):
        optimizer.step()
        optimizer.param_groups[0]["update"] = "kahan"
    assert optimizer.state[weight] is held and held["average"] is average
    assert "master" not in held

    resumed.load_state_dict(optimizer.state_dict())
    resumed.step()
    state = resumed.state[weight]
    assert (state["note"], state["step"]) == ("frozen later", steps + 1)
    assert state["average"] is not average and resumed.state["epoch"] == {"count": 7}
    assert_same_bits(state["average"], average)


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_weight_that_is_listed_twice_moves_as_in_pytorch(name, dtype):
    ours, theirs = KINDS[name]
    weight, exact = with_gradient(0, dtype), with_gradient(0, torch.float64)
    optimizer = ours([weight] * 2, lr=0.1, update="master", moments="float32")
    stock = theirs([exact] * 2, lr=0.1)
    for _ in range(5):
        weight.grad = torch.randn_like(weight)
        exact.grad = weight.grad.double()
        optimizer.step()
        stock.step()
        precise = optimizer.state[weight].get("master", weight)
        torch.testing.assert_close(precise.double(), exact, rtol=0, atol=1e-5)


def test_the_loss_scaler_counts_a_shared_gradient_once():
    weight = with_gradient(2, torch.float32)
    optimizers = st.SGD([weight], lr=1), st.SGD([weight], lr=0)
    st.LossScaler(scale=1).step(*optimizers, max_norm=1.0)
    assert weight.norm().item() == pytest.approx(1, rel=1e-5)
