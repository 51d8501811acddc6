"""A test that takes `host` runs in conda-forge's llama.cpp, and among the slow ones with API 3."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest
import tiny_models
from hosts import API3, PREBUILT, Host


@pytest.fixture(params=[PREBUILT, pytest.param(API3, marks=pytest.mark.slow)], ids=lambda h: h.name)
def host(request: pytest.FixtureRequest) -> Host:
    chosen: Host = request.param
    return chosen


@pytest.fixture(scope="session")
def tiny(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str, str], Path]:
    """The file of a tiny model, by name and dtype."""
    folder = tmp_path_factory.mktemp("models")
    return cache(lambda name, dtype: tiny_models.write(name, dtype, folder))
