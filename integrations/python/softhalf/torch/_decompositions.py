"""Operators that are reproducible because they are computed from other operators.

Each formula uses only the operators of `EXACT` and those that softhalf's kernels take. It computes
in fp32, whatever the operands' type, and rounds once.
"""

from softhalf.torch import (  # noqa: F401
    _index_formulas,
    _loss_formulas,
    _pointwise_formulas,
    _range_formulas,
    _reduction_formulas,
    _sampling_formulas,
)
from softhalf.torch._formulas import KERNELS, Formula

DECOMPOSED: dict[str, Formula] = dict(KERNELS)  # The modules above fill KERNELS.
