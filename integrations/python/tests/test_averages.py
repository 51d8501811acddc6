"""Averages of weights keep moving in 16 bits, and resume."""

import copy

import pytest
import torch
from support import assert_same_bits, awkward
from torch.optim import swa_utils

import softhalf
import softhalf.torch as st


def averaged(model, function, **options):
    return swa_utils.AveragedModel(model, multi_avg_fn=function, **options)


def test_an_average_moves_from_1_toward_1_25_at_a_rate_of_0_001(dtype):
    model = torch.nn.ParameterList(torch.ones(4096, dtype=dtype) for _ in range(2))
    average = averaged(model, st.get_ema_multi_avg_fn(0.999))
    average.update_parameters(model)
    for weight in model:
        weight.data.fill_(1.25)
    for _ in range(1000):
        average.update_parameters(model)
    first, second = average.module
    assert first.float().mean().item() == pytest.approx(1.25 - 0.25 * 0.999**1000, abs=0.002)
    assert not torch.equal(first, second)


def test_an_equal_average_still_moves_after_many_models():
    model = torch.nn.ParameterList([torch.ones(8192, dtype=torch.bfloat16)])
    average = averaged(model, st.get_swa_multi_avg_fn())
    for step in range(400):
        model[0].data.fill_(1 if step < 200 else 1.25)
        average.update_parameters(model)
    assert average.module[0].float().mean().item() == pytest.approx(1.125, abs=0.002)


@pytest.mark.parametrize("name", ["get_ema_multi_avg_fn", "get_swa_multi_avg_fn"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_wide_weights_and_buffers_follow_pytorch(name, dtype):
    model = torch.nn.BatchNorm1d(7, dtype=dtype)
    ours = averaged(model, getattr(st, name)(), use_buffers=True)
    stock_model = torch.nn.ParameterList(
        [model.weight, torch.nn.Parameter(model.running_mean, requires_grad=False)]
    )
    theirs = averaged(stock_model, getattr(swa_utils, name)())
    for _ in range(5):
        model.weight.data.normal_()
        model(torch.randn(4, 7, dtype=dtype))
        ours.update_parameters(model)
        theirs.update_parameters(stock_model)
    torch.testing.assert_close([ours.module.weight, ours.module.running_mean], list(theirs.module))
    assert ours.module.num_batches_tracked == 5


def test_a_state_dict_resumes_bit_for_bit_in_any_layout(dtype):
    model = torch.nn.Conv2d(9, 11, 3, dtype=dtype)
    first, resumed, reseeded = (
        averaged(model, st.get_ema_multi_avg_fn(0.99, seed=seed)) for seed in (3, 3, 4)
    )
    resumed.module.weight.data = awkward(resumed.module.weight.data)
    for step in range(8):
        model.weight.data.normal_()
        if step == 4:
            resumed.load_state_dict(copy.deepcopy(first.state_dict()))
        for each in (first, reseeded, resumed)[: 2 if step < 4 else 3]:
            each.update_parameters(model)
    assert_same_bits(resumed.module.weight, first.module.weight)
    assert not torch.equal(reseeded.module.weight, first.module.weight)


def test_it_rounds_otherwise_than_an_optimizer_with_the_same_seed():
    weight, average = torch.ones(2, 4096, dtype=torch.bfloat16)
    weight.grad = torch.full_like(weight, -(2**-8))
    st.SGD([weight], lr=1).step()
    st.get_ema_multi_avg_fn(1 - 2**-8)([average], [average * 2], 1)
    assert (weight == average).float().mean().item() == pytest.approx(0.5, abs=0.05)


def test_bad_arguments_are_refused_before_anything_moves():
    for options in {"decay": 1.5}, {"decay": torch.nan}, {"seed": -1}:
        with pytest.raises(softhalf.Error, match="must be from 0"):
            st.get_ema_multi_avg_fn(**options)
    averages, good = [torch.ones(3), torch.ones(3)], torch.zeros(3)
    for message, values, count in (
        ("1 tensors", [good], 1),
        ("shape", [good, torch.zeros(4)], 1),
        ("must be bfloat16", [good, good.long()], 1),
        ("count", [good, good], -1),
    ):
        with pytest.raises(softhalf.Error, match=message):
            st.get_ema_multi_avg_fn(0.5)(averages, values, count)
        assert (averages[0] == 1).all()
