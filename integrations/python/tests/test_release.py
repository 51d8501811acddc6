"""What release 0.1.0 saved still opens whole, and resumes to the bits that it gave."""

import pytest
import torch
from release_0_1_0.record import FOLDER, RESUMED_STEPS, snapshot, train

import softhalf.torch as st


@pytest.fixture(params=["AdamW", "SGD"])
def opened(request):
    saved = torch.load(FOLDER / f"{request.param}.pt", weights_only=True)
    groups = [{"params": [each.requires_grad_() for each in group]} for group in saved["weights"]]
    optimizer, scaler = getattr(st, request.param)(groups), st.LossScaler()
    optimizer.load_state_dict(saved["optimizer"])
    scaler.load_state_dict(saved["scaler"])
    return saved, optimizer, scaler


def test_a_released_state_dict_opens_whole(opened):
    saved, optimizer, scaler = opened
    again = optimizer.state_dict()
    assert again["param_groups"] == saved["optimizer"]["param_groups"]
    torch.testing.assert_close(again["state"], saved["optimizer"]["state"], rtol=0, atol=0)
    assert scaler.state_dict() == saved["scaler"]


def test_a_released_state_dict_resumes_to_the_released_bits(opened):
    saved, optimizer, scaler = opened
    train(optimizer, scaler, RESUMED_STEPS)
    torch.testing.assert_close(snapshot(optimizer, scaler), saved["resumed"], rtol=0, atol=0)
