"""LSTM and GRU, as a kernel for each layer and direction."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from softhalf import _native
from softhalf.torch._functions.handlers import is_plain, require, require_one_dtype
from softhalf.torch._functions.references import recurrent_layer
from softhalf.torch._routing.autograd import run_recorded

State = Tensor | Sequence[Tensor]


@cache
def _layer(is_lstm: bool) -> _native._Route:
    return _native._Route("lstm layer" if is_lstm else "gru layer")


def packed(
    _: object,
    x: Tensor,
    batch_sizes: Tensor,
    state: State,
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    is_training: bool,
    is_bidirectional: bool,
) -> Any:
    firsts = [state] if isinstance(state, Tensor) else list(state)
    directions, each = 1 + is_bidirectional, 4 if has_biases else 2
    if not is_plain(x, *firsts, *weights):
        return NotImplemented
    require_one_dtype(x, *firsts, *weights)
    require(len(weights) == layers * directions * each, "proj_size: is set")
    require(all(s.ndim == 3 and len(s) == layers * directions for s in firsts), "hx: does not fit")
    if torch.is_grad_enabled():  # PyTorch's kernel may save copies, so these may be overwritten.
        x, *firsts = (tensor.clone() for tensor in (x, *firsts))
    kernel, lasts = _layer(len(firsts) == 2), []
    for layer in range(layers):
        x = F.dropout(x, dropout) if layer > 0 and is_training and dropout > 0 else x
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            h, c = (*(first[i] for first in firsts), None)[:2]
            own = (*weights[i * each : (i + 1) * each], None, None)[:4]
            arguments = x, h, c, *own, batch_sizes, i % directions == 1
            outcome, results = run_recorded(kernel, recurrent_layer, arguments, outputs=3)
            require(outcome is _native._Outcome.DONE, "the shapes do not match, or are empty")
            outputs.append(results[0])
            lasts.append(results[1 : 1 + len(firsts)])
        x = torch.cat(outputs, 1) if is_bidirectional else outputs[0]
    return x, *map(torch.stack, zip(*lasts, strict=True))


def padded(_: object, x: Tensor, state: State, weights: Sequence[Tensor], *rest: Any) -> Any:
    *options, batch_first = rest
    if not is_plain(x, *weights) or x.ndim != 3:
        return NotImplemented
    x = x.transpose(0, 1) if batch_first else x
    steps, batch, _ = x.shape
    batch_sizes = torch.full([steps], batch, device=x.device)
    if (
        results := packed(None, x.flatten(0, 1), batch_sizes, state, weights, *options)
    ) is NotImplemented:
        return results
    y = torch.ops.aten._unsafe_view(results[0], (steps, batch, -1))
    return y.transpose_(0, 1) if batch_first else y, *results[1:]  # no view, as from PyTorch


def under_autocast(operator: OpOverload, *args: Any) -> Any:
    """PyTorch casts only once it has chosen oneDNN, which raises on a CPU without the type."""
    dtype = torch.get_autocast_dtype("cpu")

    def cast(x: Tensor) -> Tensor:
        return x.to(dtype) if x.is_floating_point() and x.dtype is not torch.float64 else x

    with torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(torch.DispatchKey.AutocastCPU)):
        return operator(*tree_map_only(Tensor, cast, args))
