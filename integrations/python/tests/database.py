"""Runs the samples of PyTorch's operator database, forward and backward, in any type."""

import itertools
import random
import warnings

import numpy
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

# The jiterator is for CUDA alone.
ENTRIES = {
    entry.full_name: entry
    for entry in op_db
    if torch.float32 in entry.supported_dtypes("cpu") and not entry.name.startswith("jiterator")
}


def _looked_up(name):
    """A window as a program calls it. The database kept the function that it found at import."""
    return lambda *args, **kwargs: getattr(torch.signal.windows, name)(*args, **kwargs)


for _name in torch.signal.windows.__all__:
    ENTRIES[f"signal.windows.{_name}"].op = _looked_up(_name)


def samples(entry, limit=None):
    """(args, kwargs) in fp32, less the few large ones. The same in every run."""
    torch.default_generator.manual_seed(0)
    numpy.random.seed(0)
    random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        found = entry.sample_inputs_func(entry, "cpu", torch.float32, entry.supports_autograd)
        found = (((s.input, *s.args), s.kwargs) for s in itertools.islice(found, limit))
        return [s for s in found if sum(x.numel() for x in tensors(s)) <= 20_000]


def cast(sample, *types):
    """A copy in which fp32 tensors and `dtype` arguments have gone through each of the types."""

    def convert(x):
        if x is torch.float32:
            return types[-1]
        if not isinstance(x, torch.Tensor):
            return x
        copy = x.detach().clone()
        for dtype in types if x.dtype is torch.float32 else ():
            copy = copy.to(dtype)
        return copy.requires_grad_(x.requires_grad)

    return tree_map(convert, sample)


def tensors(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


def cotangent(y):
    """Positive, so that long sums grow, and exact in every type."""
    if y.layout is not torch.strided:
        return y.detach()
    return (1 + torch.arange(y.numel()) % 3 / 2).reshape(y.shape).to(y.dtype)


def run(function, sample):
    """The tensors among the results, and the gradients of the operands."""
    args, kwargs = sample
    with warnings.catch_warnings(action="ignore"):
        results = tensors(function(*args, **kwargs))
        outputs = [y for y in results if y.requires_grad and torch.is_grad_enabled()]
        inputs = [x for x in tensors(sample) if x.requires_grad]
        gradients = ()
        if outputs and inputs:
            cotangents = [cotangent(y) for y in outputs]
            gradients = torch.autograd.grad(outputs, inputs, cotangents, allow_unused=True)
    return [y.detach() for y in results], tensors(gradients)


def error(result, exact, dtype, floor=0):
    """The largest error, in units of `dtype`'s epsilon times the largest exact value, or `floor`.

    Infinite if the shapes differ, or the places of NaN, or of values beyond the type's range.
    """
    if result.shape != exact.shape:
        return float("inf")
    info = torch.finfo(dtype)
    result, exact = (
        torch.view_as_real(x.to_dense().to(torch.complex128).resolve_conj())
        for x in (result, exact)
    )
    is_finite = exact.to(dtype).isfinite()
    rest = result[~is_finite].to(dtype), exact[~is_finite].to(dtype)
    if not torch.allclose(*rest, equal_nan=True) or not result[is_finite].isfinite().all():
        return float("inf")
    if not is_finite.any():
        return 0.0
    scale = exact[is_finite].abs().max().clamp(min=max(floor, info.tiny))
    return float((result - exact)[is_finite].abs().max() / scale / info.eps)


def _repeated(sample, extent, count, spared):
    def repeat(x):
        if not isinstance(x, torch.Tensor):
            return x
        counts = [1] * x.ndim
        if extent in x.shape and x is not spared:
            counts[x.shape.index(extent)] = count
        values = x.detach().abs() if x.is_floating_point() else x.detach()
        return values.repeat(counts).requires_grad_(x.requires_grad)

    return tree_map(repeat, sample)


def stretched(entry, sample, length=3000, limit=30_000):
    """Variants with positive values, repeated along the axes of one extent to about `length`.

    In some the first operand keeps its shape, so that it is broadcast, or its indices repeat.
    """

    def size(variant):
        return sum(y.numel() for y in run(entry, variant)[0])

    operands = tensors(sample)
    # PyTorch trusts the lengths that `_segment_reduce` is given with `unsafe=True`.
    if (
        not operands
        or sample[1].get("unsafe")
        or any(x.layout is not torch.strided for x in operands)
    ):
        return
    extents = sorted({n for x in operands for n in x.shape if 0 < n < length // 10})
    for extent, spared in itertools.product(extents, (None, operands[0])):
        count = length // extent
        variant = _repeated(sample, extent, count, spared)
        if not length // 2 < max(x.numel() for x in tensors(variant)) <= limit:
            continue
        try:
            once, twice, thrice = (size(_repeated(sample, extent, n, spared)) for n in (1, 2, 3))
        except (RuntimeError, ValueError, IndexError, AssertionError):
            continue  # The operator takes no such shapes.
        if thrice - twice == twice - once and (twice - once) * count <= limit:
            yield variant


def spread(items, count):
    """At most `count`, evenly from the last one back, since the first are often empty."""
    return items[:: -max(1, len(items) // count)][:count]


def attempt(function, sample):
    """The results and the gradients in one list, or None if the call raises."""
    try:
        results, gradients = run(function, sample)
    except (RuntimeError, ValueError, IndexError, TypeError, AssertionError):
        return None
    return results + gradients


def succeeds(function, sample):
    return attempt(function, sample) is not None
