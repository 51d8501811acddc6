"""Finds the modules whose values would not fit fp16."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

import softhalf

_FP16_MAX = torch.finfo(torch.float16).max
_SCANNED = torch.bfloat16, torch.float16, torch.float32


@dataclass
class Peak:
    """What one module, or one parameter, held over all its calls."""

    name: str
    largest: float = 0.0
    """The largest finite magnitude."""
    overflowing: int = 0
    """The values that fp16 would turn into Inf."""
    non_finite: int = 0
    """The values that are Inf or NaN already."""
    is_source: bool = False
    """It left the range although its inputs, and all modules inside it, were within."""

    @property
    def fits(self) -> bool:
        return self.overflowing + self.non_finite == 0

    @property
    def excess(self) -> float:
        """`largest`, as a multiple of the largest fp16 value."""
        return self.largest / _FP16_MAX

    def _add(self, values: object) -> bool:
        """Measures the tensors in `values`, and says whether those fit."""
        before = self.overflowing + self.non_finite
        for tensor in _tensors(values):
            # Attention masks hold the lowest value of their type, whichever that is, or -Inf.
            is_mask = tensor <= torch.finfo(tensor.dtype).min / 2
            if tensor.dtype is torch.float16:
                is_mask = torch.zeros_like(is_mask)
            found = softhalf.fp16_range(tensor.masked_fill(is_mask, 0).cpu())
            self.largest = max(self.largest, found.largest)
            self.overflowing += found.overflowing
            self.non_finite += found.non_finite
        return self.overflowing + self.non_finite == before


def _tensors(values: object) -> Iterator[Tensor]:
    if isinstance(values, Tensor):
        if values.layout is torch.strided and values.is_floating_point():
            yield values.detach() if values.dtype in _SCANNED else values.detach().float()
    elif isinstance(values, Mapping | tuple | list):
        for value in values.values() if isinstance(values, Mapping) else values:
            yield from _tensors(value)


@dataclass(frozen=True)
class OverflowReport:
    modules: list[Peak]
    """The outputs of each module that ran, in the order in which they first finished."""
    parameters: list[Peak]

    @property
    def sources(self) -> list[Peak]:
        """Where values leave the range. Other modules that do not fit only pass them on."""
        return [peak for peak in (*self.parameters, *self.modules) if peak.is_source]

    @property
    def advice(self) -> str:
        peaks = [*self.parameters, *self.modules]
        worst = max(peaks, key=lambda peak: peak.largest)
        if any(peak.non_finite for peak in peaks):
            return (
                "Some values are Inf or NaN already. If the model ran in fp16, load it in bf16 "
                "and run the report again, to learn by how much they overflow."
            )
        if self.sources:
            shrink = 2 ** math.ceil(math.log2(worst.excess))
            return (
                "This model overflows fp16. Run it in bf16, which has the range of fp32, with "
                "softhalf.torch.enable(). To stay in fp16, keep the modules above in fp32 with all "
                f"that their outputs reach, or make those outputs {shrink} times smaller. Loss "
                "scaling does not help: it acts on gradients only."
            )
        if not worst.fits:
            return "The model's input is itself beyond the range of fp16. Scale it, or use bf16."
        verdict = "That is little room for other inputs or for training: prefer bf16."
        if worst.excess < 1 / 8:
            verdict = "fp16 suits this input. To train in it, scale the loss."
        return (
            f"All values fit fp16. The largest is {worst.largest:.6g}, in {worst.name}. {verdict}"
        )

    def __str__(self) -> str:
        lines = []
        if self.sources:
            lines.append(f"{'largest':>10} {'x fp16 max':>11} {'values':>8}  leaves the range in")
        for peak in self.sources:
            size = f"{peak.largest:10.6g} {peak.excess:11.2f}"
            size = f"{'Inf or NaN':>22}" if peak.non_finite else size
            lines.append(f"{size} {peak.overflowing + peak.non_finite:8}  {peak.name}")
        if others := sum(not peak.fits and not peak.is_source for peak in self.modules):
            worst = max(self.modules, key=lambda peak: peak.largest)
            lines.append(f"{others} more modules pass such values on, up to {worst.largest:.6g}.")
        return "\n".join(lines + textwrap.wrap(self.advice, 100))


@dataclass
class _Frame:
    """One running call of a module."""

    peak: Peak
    is_explained: bool
    """Values beyond the range came in with the inputs, or from a source inside."""


class _Recorder:
    def __init__(self) -> None:
        self.peaks: dict[str, Peak] = {}
        self._frames: list[_Frame] = []

    def enter(self, name: str, _: torch.nn.Module, args: object, kwargs: object) -> None:
        fits = Peak(name)._add((args, kwargs))
        if not fits and self._frames and not self._frames[-1].is_explained:
            # The caller made these between two modules, as a gated unit does with its product.
            self._frames[-1].peak._add((args, kwargs))
            self._blame_innermost()
        self._frames.append(_Frame(self.peaks.get(name, Peak(name)), is_explained=not fits))

    def leave(self, _: torch.nn.Module, args: object, outputs: object) -> None:
        frame = self._frames[-1]
        self.peaks[frame.peak.name] = frame.peak
        if not frame.peak._add(outputs) and not frame.is_explained:
            self._blame_innermost()
        self._frames.pop()

    def _blame_innermost(self) -> None:
        self._frames[-1].peak.is_source = True
        for frame in self._frames:
            frame.is_explained = True


def overflow_report(model: torch.nn.Module, /, *args: Any, **kwargs: Any) -> OverflowReport:
    """Runs `model(*args, **kwargs)` once, without gradients, and measures each module's outputs.

    Load the model in bf16 or fp32: in fp16, the report can say where it overflows, but not how far.
    """
    parameters = []
    for name, parameter in model.named_parameters():
        parameters.append(peak := Peak(name))
        peak.is_source = not peak._add(parameter)
    recorder = _Recorder()
    with ExitStack() as hooks, torch.no_grad():
        for name, module in model.named_modules():
            enter = partial(recorder.enter, name or type(model).__name__)
            hooks.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
            hooks.enter_context(module.register_forward_hook(recorder.leave))
        model(*args, **kwargs)
    return OverflowReport(list(recorder.peaks.values()), parameters)
