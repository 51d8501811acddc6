"""The warning that one of PyTorch's optimizers steps 16-bit weights."""

import warnings

import pytest
import torch

import softhalf.torch as st
from softhalf.torch._training import stock_optimizers


class Foreign(torch.optim.SGD):
    def step(self, closure=None):
        pass


@pytest.fixture(autouse=True)
def watch(monkeypatch):
    monkeypatch.setattr(stock_optimizers, "_has_warned", False)
    with stock_optimizers.watch_stock_optimizers() as handle:
        yield handle


def warnings_of(kind, *weights):
    for weight in weights:
        weight.grad = torch.ones_like(weight) if weight.requires_grad else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        optimizer = kind(weights)
        optimizer.step()
        optimizer.step()
    return caught


def trained(dtype):
    return torch.ones(3, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.SGD, torch.optim.RMSprop])
def test_it_warns_once_and_names_the_callers_line(kind, dtype):
    (warning,) = warnings_of(kind, trained(torch.float32), trained(dtype))
    assert str(warning.message).startswith(f"{kind.__name__} from torch.optim rounds")
    assert warning.filename == __file__
    assert not warnings_of(kind, trained(dtype))


def test_it_is_silent_where_no_update_is_known_to_be_lost(dtype):
    assert not warnings_of(torch.optim.AdamW, trained(torch.float32), trained(dtype).detach())
    assert not warnings_of(st.AdamW, trained(dtype))
    assert not warnings_of(Foreign, trained(dtype))
    assert warnings_of(torch.optim.AdamW, trained(dtype))


def test_it_is_silent_once_removed(watch):
    watch.remove()
    assert not warnings_of(torch.optim.AdamW, trained(torch.bfloat16))


def test_the_backend_watches_while_it_is_on(watch):
    watch.remove()
    st.enable()
    st.disable()
    assert not warnings_of(torch.optim.AdamW, trained(torch.bfloat16))
    with st.enabled():
        assert warnings_of(torch.optim.AdamW, trained(torch.bfloat16))
