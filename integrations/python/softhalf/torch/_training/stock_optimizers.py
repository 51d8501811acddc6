"""Warns when one of PyTorch's own optimizers steps 16-bit weights, and so loses small updates."""

import warnings
from weakref import WeakSet

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.hooks import RemovableHandle

_HALVES = torch.bfloat16, torch.float16

_has_warned = False
_examined: WeakSet[torch.optim.Optimizer] = WeakSet()


def _examine(optimizer: torch.optim.Optimizer, *_: object) -> None:
    global _has_warned
    if _has_warned or torch.compiler.is_compiling() or optimizer in _examined:
        return
    _examined.add(optimizer)
    if not type(optimizer).step.__module__.startswith("torch.optim."):
        return  # another library's step may well keep small updates
    weights = (weight for group in optimizer.param_groups for weight in group["params"])
    if any(each.dtype in _HALVES and each.requires_grad and each.is_cpu for each in weights):
        _has_warned = True
        warnings.warn(
            f"{type(optimizer).__name__} from torch.optim rounds 16-bit weights to nearest, which "
            "loses every update below half an ulp. Use softhalf.torch.AdamW, Adam or SGD, or for a "
            "Hugging Face Trainer, softhalf.torch.prepare_trainer",
            RuntimeWarning,
            stacklevel=3,
        )


def watch_stock_optimizers() -> RemovableHandle:
    """Until the handle is removed, looks at each optimizer's first step. Warns once a process."""
    return register_optimizer_step_pre_hook(_examine)
