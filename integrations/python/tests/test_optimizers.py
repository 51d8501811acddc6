"""The optimizers and the loss scaler. PyTorch's optimizers, in fp32 or float64, are the oracle."""

import copy
import io
from functools import partial

import pytest
import torch
from support import assert_same_bits, scattered

import softhalf
import softhalf.torch as st

PAIRS = {
    "adamw": (st.AdamW, torch.optim.AdamW, {"betas": (0.8, 0.95), "weight_decay": 0.1}),
    "adamw, maximizing": (st.AdamW, torch.optim.AdamW, {"maximize": True}),
    "adam": (st.Adam, torch.optim.Adam, {"betas": (0.8, 0.95), "weight_decay": 0.1}),
    "adam, decoupled": (
        st.Adam,
        torch.optim.Adam,
        {"weight_decay": 0.1, "decoupled_weight_decay": True},
    ),
    "sgd": (st.SGD, torch.optim.SGD, {"weight_decay": 0.1}),
    "momentum": (st.SGD, torch.optim.SGD, {"momentum": 0.9, "dampening": 0.2}),
    "nesterov": (st.SGD, torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
}
MIXED = torch.bfloat16, torch.float16, torch.float32


def make_weights(dtypes=MIXED):
    return [torch.nn.Parameter(torch.randn(7, 9).to(dtype)) for dtype in dtypes]


def set_gradients(weights, step, scale=1.0):
    """The same in every type, and too small for their squares to fit fp16."""
    chance = torch.Generator().manual_seed(torch.initial_seed() + step)
    for weight in weights:
        values = torch.randint(-100, 100, weight.shape, generator=chance) * 2**-20 * scale
        weight.grad = values.to(weight.dtype)


def run(optimizer, weights, steps, schedule=None):
    for step in steps:
        set_gradients(weights, step, scale=1 if "betas" in optimizer.defaults else 2**14)
        optimizer.step()
        if schedule:
            schedule.step()


def through_a_file(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def assert_all_same(weights, others):
    for weight, other in zip(weights, others, strict=True):
        assert_same_bits(weight, other)


def precise(optimizer, weight):
    return optimizer.state[weight].get("master", weight).double()


@pytest.mark.parametrize("name", PAIRS)
def test_groups_and_a_schedule_follow_pytorch(name):
    ours, theirs, options = PAIRS[name]
    weights = make_weights()
    exact = [torch.nn.Parameter(weight.double()) for weight in weights]
    for kind, each in (theirs, exact), (partial(ours, update="master", moments="float32"), weights):
        optimizer = kind([{"params": each[:1], "lr": 0.1}, {"params": each[1:]}], 0.02, **options)
        run(optimizer, each, range(12), torch.optim.lr_scheduler.StepLR(optimizer, 4, 0.5))
    for weight, right in zip(weights, exact, strict=True):
        torch.testing.assert_close(precise(optimizer, weight), right, rtol=0, atol=1e-5)
        assert_same_bits(weight, precise(optimizer, weight).to(weight.dtype))


@pytest.mark.parametrize(
    ("update", "mean"), [("stochastic", 0.75), ("kahan", 0.75), ("master", 0.75), ("nearest", 1)]
)
def test_small_updates_count(update, mean):
    weights = [torch.ones(8192, dtype=torch.bfloat16, requires_grad=True) for _ in range(2)]
    optimizer = st.SGD(weights, lr=2**-10, update=update)
    for weight in weights:
        weight.grad = torch.ones_like(weight)
    for _ in range(256):
        optimizer.step()
    assert weights[0].float().mean().item() == pytest.approx(mean, abs=0.002)
    assert update != "stochastic" or not torch.equal(*weights)


@pytest.mark.parametrize("update", ["stochastic", "kahan", "master"])
@pytest.mark.parametrize("name", PAIRS)
def test_a_state_dict_resumes_bit_for_bit_in_any_layout(name, update):
    kind, _, options = PAIRS[name]
    weights = make_weights()
    optimizer = kind(weights, lr=0.01, update=update, seed=7, **options)
    run(optimizer, weights, range(4))
    resumed_weights = [torch.nn.Parameter(scattered(weight.detach())) for weight in weights]
    resumed = kind(resumed_weights)
    resumed.load_state_dict(through_a_file(optimizer.state_dict()))
    twin = copy.deepcopy(optimizer)
    for each in optimizer, resumed, twin:
        run(each, each.param_groups[0]["params"], range(4, 9))
        assert_all_same(each.param_groups[0]["params"], weights)


def test_a_state_dict_of_format_1_opens():
    group = {"lr": 0.25, "betas": (0.5, 0.75), "eps": 0.0, "weight_decay": 0.0, "amsgrad": False}
    group |= {"maximize": False, "update": "master", "moments": "bfloat16", "seed": 0}
    state = {"step": torch.tensor(1), "master": torch.tensor([3.0])}
    state |= {"exp_avg": torch.tensor([1.0]).bfloat16(), "exp_avg_sq": torch.ones(1).bfloat16()}
    saved = {"state": {0: state}, "param_groups": [group | {"softhalf_format": 1, "params": [0]}]}
    weight = torch.tensor([3.0], dtype=torch.float16, requires_grad=True)
    optimizer = st.AdamW([weight])
    optimizer.load_state_dict(saved)
    torch.testing.assert_close(optimizer.state_dict()["state"], saved["state"], rtol=0, atol=0)
    assert optimizer.state_dict()["param_groups"] == saved["param_groups"]
    weight.grad = torch.tensor([2.0]).half()
    optimizer.step()
    assert weight.item() == 2.75 and state["master"].item() == 3


@pytest.mark.parametrize("name", PAIRS)
def test_a_state_dict_of_pytorch_loads(name, dtype):
    ours, theirs, options = PAIRS[name]
    exact = make_weights([torch.float32])
    stock = theirs(exact, lr=0.01, **options)
    run(stock, exact, range(5))
    weights = [torch.nn.Parameter(exact[0].to(dtype))]
    exact[0].data.copy_(weights[0])
    optimizer = ours(weights, update="master", moments="float32")
    optimizer.load_state_dict(stock.state_dict())
    run(stock, exact, range(5, 9))
    run(optimizer, weights, range(5, 9))
    torch.testing.assert_close(precise(optimizer, weights[0]), exact[0].double(), rtol=0, atol=1e-5)


def from_other(kind):
    return lambda saved: saved.update(kind(make_weights(), weight_decay=0.1).state_dict())


DAMAGE = {
    "has format 2": lambda saved: saved["param_groups"][0].update(softhalf_format=2),
    "groups of": lambda saved: saved["param_groups"][0]["params"].pop(),
    "exp_avg_sq: must be a tensor": lambda saved: saved["state"][2].update(
        exp_avg_sq=torch.ones(2)
    ),
    "has no exp_avg": lambda saved: saved["state"][1].pop("exp_avg"),
    "has no step": lambda saved: saved["state"][1].pop("step"),
    "step: must": lambda saved: saved["state"][1].update(step=-1),
    "amsgrad": lambda saved: saved["param_groups"][0].update(amsgrad=True),
    "learning_rate": lambda saved: saved["param_groups"][0].update(lr=-1),
    "not that of an optimizer": dict.clear,
    "not that of AdamW": from_other(torch.optim.SGD),
    "is not that of AdamW": from_other(torch.optim.Adam),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_refused_state_dict_changes_nothing(message):
    weights = make_weights()
    optimizer = st.AdamW(weights)
    run(optimizer, weights, range(2))
    before, damaged = (copy.deepcopy(optimizer.state_dict()) for _ in range(2))
    DAMAGE[message](damaged)
    with pytest.raises(softhalf.Error, match=message):
        optimizer.load_state_dict(damaged)
    assert optimizer.state_dict()["param_groups"] == before["param_groups"]
    torch.testing.assert_close(optimizer.state_dict()["state"], before["state"], rtol=0, atol=0)


def test_adam_and_adamw_do_not_take_each_others_weight_decay():
    for saver, loader in (st.Adam, st.AdamW), (st.AdamW, st.Adam):
        with pytest.raises(softhalf.Error, match=f"is not that of {loader.__name__}"):
            loader(make_weights()).load_state_dict(
                saver(make_weights(), weight_decay=1).state_dict()
            )
        loader(make_weights()).load_state_dict(saver(make_weights(), weight_decay=0).state_dict())


@pytest.mark.parametrize(
    "options",
    [{"lr": -1}, {"betas": (0.9, 1)}, {"update": "up"}, {"moments": "float16"}, {"seed": -1}],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(ValueError, match="must be"):
        st.AdamW(make_weights(), **options)


@pytest.mark.parametrize("message", ["sparse", "must be bfloat16", "learning_rate"])
def test_a_refused_step_changes_no_weight(message):
    weights = make_weights([torch.float16, torch.float64 if "bfloat" in message else torch.float32])
    optimizer = st.AdamW([{"params": [weight]} for weight in weights], lr=1)
    before = copy.deepcopy(weights)
    set_gradients(weights, 0)
    if message == "sparse":
        weights[1].grad = weights[1].grad.to_sparse()
    if message == "learning_rate":
        optimizer.param_groups[1]["lr"] = torch.nan
    with pytest.raises(softhalf.Error, match=message):
        optimizer.step()
    assert_all_same(weights, before)
    assert not optimizer.state


def test_a_closure_and_a_weight_without_a_gradient():
    used, unused = weights = make_weights(MIXED[:2])
    optimizer, before = st.SGD(weights, lr=1, update="nearest"), copy.deepcopy(weights)
    assert optimizer.step(lambda: used.sum().backward() or 5) == 5
    assert_all_same(weights, [before[0] - 1, before[1]])
    assert unused not in optimizer.state


def step_with_grad_scaler(scaler, optimizer):
    scaler.scale(torch.ones(()))
    scaler.step(optimizer)
    scaler.update()


@pytest.mark.parametrize(
    ("make", "step"),
    [
        (partial(torch.amp.GradScaler, "cpu", init_scale=1024), step_with_grad_scaler),
        (partial(st.LossScaler, scale=1024), st.LossScaler.step),
    ],
)
def test_a_scaler_unscales_and_skips_overflows(make, step):
    weights = make_weights()
    plain = copy.deepcopy(weights)
    optimizer, scaler = st.AdamW(weights, lr=0.1, eps=1e-4), make()
    run(st.AdamW(plain, lr=0.1, eps=1e-4), plain, [0, 2])
    for index in range(3):
        set_gradients(weights, index, scale=scaler.get_scale())
        if index == 1:
            weights[1].grad[3, 3] = torch.inf
        step(scaler, optimizer)
    assert scaler.get_scale() == 512
    assert_all_same(weights, plain)


def test_the_loss_scaler_clips_as_pytorch_does():
    weights = make_weights([torch.float32] * 2)
    exact, scaler = copy.deepcopy(weights), st.LossScaler()
    scaler.scale(sum(weight.square().sum() for weight in weights)).backward()
    assert scaler.step(st.SGD(weights[:1], lr=1), st.SGD(weights[1:], lr=1), max_norm=0.5)
    sum(weight.square().sum() for weight in exact).backward()
    torch.nn.utils.clip_grad_norm_(exact, 0.5)
    torch.optim.SGD(exact, lr=1).step()
    torch.testing.assert_close(weights, exact)


def test_the_loss_scaler_resumes_and_warns_at_its_floor():
    weights = make_weights()
    optimizer, scaler, resumed = st.SGD(weights), st.LossScaler(growth_interval=2), st.LossScaler()
    set_gradients(weights, 0)
    scaler.step(optimizer)
    resumed.load_state_dict(through_a_file(scaler.state_dict()))
    resumed.step(optimizer)
    assert resumed.get_scale() == 2**17
    with pytest.raises(softhalf.Error, match="not that of a LossScaler"):
        resumed.load_state_dict(torch.amp.GradScaler("cpu").state_dict())
    weights[0].grad[0, 0] = torch.nan
    with pytest.warns(RuntimeWarning, match="lowest loss scale"):
        assert not st.LossScaler(scale=1).step(optimizer)
