"""Stands in for Accelerate's GradScaler, through which a Trainer's backward passes and steps go."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from softhalf import Error
from softhalf.torch._optimizers import Optimizer
from softhalf.torch._scaler import LossScaler, weights_of
from softhalf.torch._training.ddp import fp32_mean_hook
from softhalf.torch._training.gradients import gradients_of, sum_squares


class TrainerScaler:
    """Without a `loss_scaler` the scale is 1, and it still clips and skips non-finite steps."""

    def __init__(self, trainer: Any, loss_scaler: LossScaler | None) -> None:
        self._trainer = trainer
        self._is_scaling = loss_scaler is not None
        self._scaler = loss_scaler or LossScaler(scale=1, max_scale=1)
        self._measured: tuple[float, float] | None = None  # the sum of squares, and max_norm
        self._sums: dict[Tensor, Tensor] = {}  # by weight, of this step's earlier batches

    def _weights(self) -> list[Tensor]:
        optimizer = self._trainer.optimizer
        return weights_of([getattr(optimizer, "optimizer", optimizer)])  # in Accelerate's wrapper

    @torch.no_grad()
    def _accumulate(self, is_last_batch: bool) -> None:
        """Before a backward pass, keeps 16-bit gradients from growing until additions are lost.

        They are summed in fp32, and return before the last pass, in which DDP exchanges them.
        `grad_dtype` would be simpler, but DDP's buckets have the type of the weights.
        """
        weights = self._weights()
        if all(weight.grad is None for weight in weights):  # a step begins
            self._sums.clear()
            return
        for weight in weights:
            if weight.grad is None or weight.grad.dtype is torch.float32:
                continue
            if weight in self._sums:
                self._sums[weight] += weight.grad
            elif not is_last_batch:
                self._sums[weight] = weight.grad.float()
            if weight in self._sums:
                weight.grad = None
        while is_last_batch and self._sums:
            weight, total = self._sums.popitem()
            weight.grad = total.to(weight.grad_dtype or weight.dtype)

    def scale(self, loss: Tensor) -> Tensor:
        model = self._trainer.model_wrapped
        is_ddp = isinstance(model, DistributedDataParallel)
        if is_ddp and not model._get_ddp_logging_data().get("comm_hook"):
            model.register_comm_hook(model.process_group, fp32_mean_hook)
        self._measured = None
        self._accumulate(self._trainer.accelerator.sync_gradients)
        return self._scaler.scale(loss)

    def get_scale(self) -> float:
        return self._scaler.get_scale()

    def clip_in_next_step(self, _: object, max_norm: float, norm_type: float = 2) -> Tensor:
        """Returns the unscaled norm of the optimizer's gradients, and does not write to them."""
        if norm_type != 2:
            raise Error("norm_type: a prepared trainer clips only the 2-norm")
        if self._measured is not None:  # a second call does not undo the first
            max_norm = min(max_norm, self._measured[1])
        squares = sum_squares(gradients_of(self._weights()))
        self._measured = squares, max_norm
        return torch.tensor(math.sqrt(squares) / self.get_scale(), dtype=torch.float64)

    def step(self, optimizer: Optimizer, closure: Callable[[], float] | None = None) -> None:
        if closure is not None:
            raise Error("closure: a prepared trainer takes none")
        measured, self._measured = self._measured, None
        if measured is None:
            self._scaler.step(optimizer)
        else:
            self._scaler._step([optimizer], *measured)

    def update(self) -> None:
        """Accelerate calls it after `step`, which has adapted the scale already."""

    def state_dict(self) -> dict[str, Any]:
        return self._scaler.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Also takes a GradScaler's, from a run on a GPU. A run that does not scale ignores it."""
        if not self._is_scaling:
            return
        if "_growth_tracker" in state_dict:
            own = self.state_dict()
            scale = min(max(state_dict["scale"], own["min_scale"]), own["max_scale"])
            state_dict = own | {"scale": scale, "finite_steps": state_dict["_growth_tracker"]}
        self._scaler.load_state_dict(state_dict)
