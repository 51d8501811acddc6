"""A PyTorch backend and optimizers for bf16 and fp16, on hardware without them.

import softhalf.torch
softhalf.torch.enable()
"""

from softhalf.torch._backend import Report, disable, enable, enabled, is_enabled, report
from softhalf.torch._optimizers import SGD, AdamW
from softhalf.torch._overflow import OverflowReport, Peak, overflow_report
from softhalf.torch._scaler import LossScaler

__all__ = [
    "SGD",
    "AdamW",
    "LossScaler",
    "OverflowReport",
    "Peak",
    "Report",
    "disable",
    "enable",
    "enabled",
    "is_enabled",
    "overflow_report",
    "report",
]
