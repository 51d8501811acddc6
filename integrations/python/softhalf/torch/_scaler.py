"""Loss scaling and clipping for gradients that are themselves fp16."""

import warnings
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch._compile import _disable_dynamo  # torch.compiler.disable would import Dynamo at once

import softhalf
from softhalf import Error, LossScale
from softhalf.torch._optimizers import FORMAT, FORMAT_KEY, Optimizer
from softhalf.torch._training.gradients import gradients_of, sum_squares

_FIELDS = (
    "scale",
    "min_scale",
    "max_scale",
    "growth_factor",
    "backoff_factor",
    "growth_interval",
    "finite_steps",
)


def _checked_scale(settings: dict[str, Any]) -> LossScale:
    if unknown := settings.keys() - _FIELDS:
        raise Error(f"{min(unknown)}: is not one of {', '.join(_FIELDS)}")
    scale, trial = LossScale(), LossScale()
    for name, value in settings.items():
        setattr(scale, name, value)
        setattr(trial, name, value)
    trial.update(0.0)
    return scale


def weights_of(optimizers: Sequence[Optimizer]) -> list[Tensor]:
    if not all(isinstance(optimizer, Optimizer) for optimizer in optimizers):
        raise TypeError("LossScaler needs softhalf.torch.AdamW, Adam or SGD")
    return [w for each in optimizers for group in each.param_groups for w in group["params"]]


class LossScaler:
    """A dynamic loss scale that also clips. It reads the gradients once and never rewrites them.

        scaler.scale(loss).backward()
        scaler.step(optimizer, max_norm=1.0)

    The settings are the fields of `softhalf.LossScale`.
    """

    def __init__(self, **settings: float) -> None:
        self._scale = _checked_scale(settings)

    def get_scale(self) -> float:
        return self._scale.scale

    def scale(self, loss: Tensor) -> Tensor:
        return loss.float() * self._scale.scale

    @_disable_dynamo
    def step(self, *optimizers: Optimizer, max_norm: float | None = None) -> bool:
        """Steps unless a gradient has overflowed, adapts the scale, and says if it stepped.

        `max_norm` clips the norm of all the optimizers' gradients together.
        """
        return self._step(optimizers, sum_squares(gradients_of(weights_of(optimizers))), max_norm)

    def _step(
        self, optimizers: Sequence[Optimizer], squares: float, max_norm: float | None
    ) -> bool:
        scale = _checked_scale(self._settings())
        verdict = scale.update(squares)
        if verdict == "step":
            factor = softhalf.gradient_scale(squares, self._scale.scale, max_norm)
            for optimizer in optimizers:
                optimizer.step(gradient_scale=factor)
        elif verdict == "at_floor":
            warnings.warn(
                "gradients overflow even at the lowest loss scale, so the model itself does: see "
                "softhalf.torch.overflow_report",
                RuntimeWarning,
                stacklevel=3,
            )
        self._scale = scale
        return verdict == "step"

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self._scale, name) for name in _FIELDS}

    def state_dict(self) -> dict[str, Any]:
        return {FORMAT_KEY: FORMAT, **self._settings()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if state_dict.get(FORMAT_KEY) != FORMAT or not state_dict.keys() >= set(_FIELDS):
            raise Error(f"state_dict: is not that of a LossScaler in format {FORMAT}")
        self._scale = _checked_scale({name: state_dict[name] for name in _FIELDS})
