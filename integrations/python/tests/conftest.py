import random

import pytest
import torch
from support import SEED

import softhalf.torch


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"SOFTHALF_SEED={SEED}")


@pytest.fixture(autouse=True)
def clean_slate():
    random.seed(SEED)
    torch.manual_seed(SEED)
    threads = torch.get_num_threads()
    softhalf.torch.report(reset=True)
    yield
    softhalf.torch.disable()
    torch.set_num_threads(threads)


@pytest.fixture(params=[torch.bfloat16, torch.float16], ids=["bf16", "fp16"])
def dtype(request):
    return request.param


@pytest.fixture
def backend():
    softhalf.torch.enable()
