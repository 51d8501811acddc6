"""The table of operators: what takes each one's calls, by default and under reproducible=True.

A row names an overload, such as "sum.dim_IntList", and stands for its in-place and out= forms too.
The long lists have modules of their own. An operator without a row is only watched, for report().
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from softhalf.torch._formulas.decompositions import DECOMPOSED
from softhalf.torch._functions import distributions, recurrent, references, transformer
from softhalf.torch._functions.handlers import Function
from softhalf.torch._functions.products import linear_into, linear_on_rows
from softhalf.torch._functions.rewrites import accumulate_by_index, with_one_dtype
from softhalf.torch._functions.widening import WIDENED, widened

# Inference mode skips the autograd key, so a row above autograd needs both.
ABOVE_AUTOGRAD = "AutogradCPU", "CPU"


@dataclass(frozen=True)
class Row:
    operator: str
    kernel: str | None = None
    """In native/operators. It has the first try."""
    function: Function | None = None
    """For what the kernel refuses, or for all calls if there is none."""
    reference: Function | None = None
    """For a kernel with a backward pass of its own."""
    keys: tuple[str, ...] = ("CPU",)
    is_packet: bool = False
    """It stands for all overloads of its name that no earlier row has."""
    takes_integers: bool = False
    """Under reproducible=True, also calls without a floating-point operand."""
    is_counted: bool = True
    """False if the function only calls operators that report() shows."""


def _kernels(operators: str, function: Function | None = None, **rest: Any) -> list[Row]:
    return [Row(name, name, function, **rest) for name in operators.split()]


def _functions(operators: str, function: Function, **rest: Any) -> list[Row]:
    return [Row(name, None, function, **rest) for name in operators.split()]


def _with_backward(operators: str, function: Function | None = None) -> list[Row]:
    return _kernels(" ".join(f"{name} {name}_backward" for name in operators.split()), function)


def _promoting(operators: str) -> list[Row]:
    return _kernels(operators, with_one_dtype, takes_integers=True, is_counted=False)


def _differentiable(operators: str) -> list[Row]:
    names = operators.split()
    return [Row(name, name, None, getattr(references, name), ABOVE_AUTOGRAD) for name in names]


def _under_autograd(name: str, function: Function, **rest: Any) -> Row:
    """Its kernel only spares most calls the way through Python."""
    return Row(name, f"{name} under autograd", function, keys=("AutogradCPU",), **rest)


# 16-bit work that PyTorch does slowly or inaccurately. Under reproducible=True, fp32 too.
_ALWAYS = [
    # Products
    *_kernels("mm bmm addmm baddbmm addbmm addmv dot vdot _addmm_activation"),
    *_kernels("linear", linear_on_rows, is_counted=False),
    _under_autograd("linear", linear_on_rows, is_counted=False),
    *_functions("linear.out", linear_into, is_counted=False),
    # Images
    *_kernels("convolution _convolution convolution_backward"),
    *_with_backward("max_pool2d_with_indices max_pool3d_with_indices"),
    *_with_backward("avg_pool2d avg_pool3d", widened),
    *_with_backward("adaptive_max_pool2d adaptive_max_pool3d"),
    *_with_backward("_adaptive_avg_pool2d _adaptive_avg_pool3d"),
    *_with_backward("upsample_nearest1d upsample_nearest2d upsample_nearest3d"),
    *_with_backward("_upsample_nearest_exact1d _upsample_nearest_exact2d"),
    *_with_backward("_upsample_nearest_exact3d upsample_linear1d upsample_trilinear3d"),
    *_with_backward("upsample_bilinear2d _upsample_bilinear2d_aa"),
    *_with_backward("upsample_bicubic2d _upsample_bicubic2d_aa"),
    # Layers
    *_differentiable("layer_norm rms_norm batch_norm group_norm"),
    *_differentiable("scaled_dot_product_attention"),
    *_with_backward("_scaled_dot_product_flash_attention_for_cpu"),
    *_functions("_native_multi_head_attention", transformer.multi_head_attention),
    *_functions(
        "_transformer_encoder_layer_fwd",
        transformer.encoder_layer,
        keys=("CPU", "NestedTensorCPU"),
    ),
    *_functions("lstm.input gru.input", recurrent.padded, keys=ABOVE_AUTOGRAD),
    *_functions("lstm.data gru.data", recurrent.packed, keys=ABOVE_AUTOGRAD),
    *_functions(
        "lstm.input lstm.data", recurrent.under_autocast, keys=("AutocastCPU",), is_counted=False
    ),
    # Softmax and losses
    *_kernels("_softmax _log_softmax _safe_softmax"),
    *_kernels("_softmax_backward_data _log_softmax_backward_data"),
    *_kernels("nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward"),
    *_kernels("cross_entropy_loss", widened, keys=ABOVE_AUTOGRAD),
    *_with_backward("mse_loss", widened),
    # Sums
    *_kernels("sum.dim_IntList mean.dim logsumexp cumsum"),
    *_kernels("var.correction std.correction var_mean.correction std_mean.correction"),
    *_kernels("linalg_vector_norm embedding_dense_backward", widened),
    _under_autograd("linalg_vector_norm", widened),
    *_kernels("scatter_add index_add"),
    *_kernels("_index_put_impl_", accumulate_by_index, is_counted=False),
    # Elementwise
    *_with_backward("gelu silu"),
    *_promoting("sigmoid tanh rsqrt add.Tensor sub.Tensor"),
    *_promoting("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar"),
    # Noise
    *_kernels("uniform_ normal_"),
    *_differentiable("dropout"),
]

# What PyTorch does well enough, but with bits that depend on the machine.
_IF_REPRODUCIBLE = [
    *_with_backward("hardswish hardsigmoid leaky_relu"),
    *_kernels("sigmoid_backward tanh_backward lerp.Scalar lerp.Tensor"),
    *_promoting("exp log sin cos sqrt addcmul addcdiv"),
    *_functions("bernoulli_.float", distributions.bernoulli, takes_integers=True),
    *_functions("bernoulli_.Tensor", distributions.bernoulli),
    *_functions("cauchy_", distributions.cauchy),
    *_functions("exponential_", distributions.exponential),
    *_functions("geometric_", distributions.geometric),
    *_functions("log_normal_", distributions.log_normal),
    *_functions("normal.Tensor_float normal.float_Tensor", distributions.normal),
    *_functions("normal.Tensor_Tensor", distributions.normal),
]


def rows(reproducible: bool) -> Iterator[Row]:
    decomposed = DECOMPOSED if reproducible else {}
    for row in _ALWAYS + (_IF_REPRODUCIBLE if reproducible else []):
        is_better = row.function is widened and row.keys == ("CPU",) and row.operator in decomposed
        yield replace(row, function=decomposed[row.operator]) if is_better else row
    for name, function in decomposed.items():
        yield Row(name, None, function, is_packet=True)
    for name in WIDENED:
        yield Row(name, None, widened, keys=ABOVE_AUTOGRAD, is_packet=True)
