"""Keeps LSTM on the routed operators, on CPUs where PyTorch would hand it to oneDNN.

PyTorch does that only for sequences of one length, and in fp16 only if gradients are off, so the
bits would depend on the batch and the grad mode.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from softhalf.torch._handlers import handles, is_plain


def _may_go_to_onednn(x: Tensor, *others: Tensor) -> bool:
    if not torch.backends.mkldnn.is_available() or not torch.backends.mkldnn.enabled:
        return False
    name = "bf16" if x.dtype is torch.bfloat16 else "fp16"
    return (
        getattr(torch.ops.mkldnn, f"_is_mkldnn_{name}_supported")()
        and is_plain(x, *others)
        and all(each.dtype is x.dtype for each in others)
        and x.numel() > 0
    )


@handles("lstm.data")
@handles("lstm.data", key="AutogradCPU")
def packed_lstm(
    x: Tensor, batch_sizes: Tensor, state: Sequence[Tensor], weights: Sequence[Tensor], *rest: Any
) -> Any:
    if not _may_go_to_onednn(x, *state, *weights) or batch_sizes[0] != batch_sizes[-1]:
        return NotImplemented
    # A last step without sequences computes nothing, and makes the batch look uneven.
    uneven = torch.cat([batch_sizes, batch_sizes.new_zeros(1)])
    x, *state = (each.clone() for each in (x, *state))  # as oneDNN may save copies
    return torch.ops.aten.lstm.data(x, uneven, state, weights, *rest)


@handles("lstm.input")
@handles("lstm.input", key="AutogradCPU")
def lstm(x: Tensor, state: Sequence[Tensor], weights: Sequence[Tensor], *rest: Any) -> Any:
    if not _may_go_to_onednn(x, *state, *weights) or x.ndim != 3:
        return NotImplemented
    *options, batch_first = rest
    x = x.transpose(0, 1) if batch_first else x
    steps, batch, _ = x.shape
    batch_sizes = torch.full([steps], batch, device=x.device)
    y, *last = packed_lstm(x.flatten(0, 1), batch_sizes, state, weights, *options)
    y = torch.ops.aten._unsafe_view(y, (steps, batch, -1))
    return y.transpose(0, 1) if batch_first else y, *last
