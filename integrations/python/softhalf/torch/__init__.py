"""A PyTorch backend and optimizers for bf16 and fp16, on hardware without them.

import softhalf.torch
softhalf.torch.enable()
"""

from softhalf.torch._backend import disable, enable, enabled, is_enabled, report
from softhalf.torch._optimizers import SGD, Adam, AdamW
from softhalf.torch._overflow import OverflowReport, Peak, overflow_report
from softhalf.torch._routing.report import Report
from softhalf.torch._scaler import LossScaler
from softhalf.torch._training.averages import get_ema_multi_avg_fn, get_swa_multi_avg_fn
from softhalf.torch._training.ddp import fp32_mean_hook
from softhalf.torch._training.gradients import clip_grad_norm_
from softhalf.torch._training.trainer import prepare_trainer

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "LossScaler",
    "OverflowReport",
    "Peak",
    "Report",
    "clip_grad_norm_",
    "disable",
    "enable",
    "enabled",
    "fp32_mean_hook",
    "get_ema_multi_avg_fn",
    "get_swa_multi_avg_fn",
    "is_enabled",
    "overflow_report",
    "prepare_trainer",
    "report",
]
