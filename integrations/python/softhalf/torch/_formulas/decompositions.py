"""Operators that are reproducible because they are computed from other operators.

Each formula uses only the operators of `EXACT` and those that softhalf's kernels take. It computes
in fp32, whatever the operands' type, and rounds once.
"""

from softhalf.torch._formulas import (
    indices,  # noqa: F401
    losses,  # noqa: F401
    pointwise,  # noqa: F401
    ranges,  # noqa: F401
    reductions,  # noqa: F401
    sampling,  # noqa: F401
)
from softhalf.torch._formulas.kernel import KERNELS, Formula

DECOMPOSED: dict[str, Formula] = dict(KERNELS)  # The modules above fill KERNELS.
