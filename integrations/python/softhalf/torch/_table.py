"""The table of operators: what takes each one's calls, by default and under reproducible=True.

A row names an overload, such as "sum.dim_IntList", and stands for its in-place and out= forms too.
The long lists have modules of their own. An operator without a row is only watched, for report().
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from softhalf.torch import _distributions, _recurrent, _references, _rewrites, _transformer
from softhalf.torch._decompositions import DECOMPOSED
from softhalf.torch._handlers import Function
from softhalf.torch._products import linear_into, linear_on_rows
from softhalf.torch._widening import WIDENED, widened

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
    forms: Literal["this overload", "its forms", "all overloads"] = "its forms"
    takes_integers: bool = False
    """Under reproducible=True, also calls without a floating-point operand."""
    is_counted: bool = True
    """False if the function only calls operators that report() shows."""


def _kernels(operators: str, function: Function | None = None) -> list[Row]:
    promotes = function is _rewrites.with_one_dtype
    return [
        Row(name, name, function, takes_integers=promotes, is_counted=not promotes)
        for name in operators.split()
    ]


def _with_backward(operators: str, function: Function | None = None) -> list[Row]:
    return _kernels(" ".join(f"{name} {name}_backward" for name in operators.split()), function)


def _differentiable(operators: str) -> list[Row]:
    return [
        Row(name, name, None, getattr(_references, name), ABOVE_AUTOGRAD, "this overload")
        for name in operators.split()
    ]


# 16-bit work that PyTorch does slowly or inaccurately. Under reproducible=True, fp32 too.
_ALWAYS = [
    *_kernels("mm bmm addmm baddbmm addbmm addmv dot vdot _addmm_activation"),
    Row("linear", "linear", linear_on_rows, forms="this overload", is_counted=False),
    Row(
        "linear",
        "linear under autograd",
        linear_on_rows,
        None,
        ("AutogradCPU",),
        "this overload",
        is_counted=False,
    ),
    Row("linear.out", None, linear_into, forms="this overload", is_counted=False),
    *_kernels("convolution _convolution convolution_backward"),
    *_with_backward("max_pool2d_with_indices max_pool3d_with_indices"),
    *_with_backward("adaptive_max_pool2d adaptive_max_pool3d"),
    *_with_backward("avg_pool2d avg_pool3d", widened),
    *_with_backward("_adaptive_avg_pool2d _adaptive_avg_pool3d"),
    *_with_backward("upsample_nearest1d upsample_nearest2d upsample_nearest3d"),
    *_with_backward(
        "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d"
    ),
    *_with_backward(
        "upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d"
    ),
    *_with_backward("_upsample_bilinear2d_aa _upsample_bicubic2d_aa"),
    *_differentiable("layer_norm rms_norm batch_norm group_norm scaled_dot_product_attention"),
    *_differentiable("dropout"),
    *_with_backward("_scaled_dot_product_flash_attention_for_cpu"),
    Row("_native_multi_head_attention", None, _transformer.multi_head_attention),
    Row(
        "_transformer_encoder_layer_fwd",
        None,
        _transformer.encoder_layer,
        keys=("CPU", "NestedTensorCPU"),
    ),
    *(
        Row(f"{name}.input", None, _recurrent.padded, keys=ABOVE_AUTOGRAD)
        for name in ("lstm", "gru")
    ),
    *(
        Row(f"{name}.data", None, _recurrent.packed, keys=ABOVE_AUTOGRAD)
        for name in ("lstm", "gru")
    ),
    Row(
        "lstm",
        None,
        _recurrent.under_autocast,
        None,
        ("AutocastCPU",),
        "all overloads",
        is_counted=False,
    ),
    *_kernels("_softmax _log_softmax _safe_softmax"),
    *_kernels("_softmax_backward_data _log_softmax_backward_data"),
    *_kernels("nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward"),
    Row("cross_entropy_loss", "cross_entropy_loss", widened, keys=ABOVE_AUTOGRAD),
    *_with_backward("mse_loss", widened),
    *_kernels("sum.dim_IntList mean.dim logsumexp cumsum"),
    *_kernels("var.correction std.correction var_mean.correction std_mean.correction"),
    *_kernels("linalg_vector_norm embedding_dense_backward", widened),
    *_kernels("scatter_add index_add"),
    Row(
        "_index_put_impl_",
        "_index_put_impl_",
        _rewrites.accumulate_by_index,
        forms="this overload",
        is_counted=False,
    ),
    *_with_backward("gelu silu"),
    *_kernels("sigmoid tanh rsqrt", _rewrites.with_one_dtype),
    *_kernels("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", _rewrites.with_one_dtype),
    *_kernels("add.Tensor sub.Tensor", _rewrites.with_one_dtype),
    *(Row(name, name, forms="this overload") for name in ("uniform_", "normal_")),
]

# What PyTorch does well enough, but with bits that depend on the machine.
_IF_REPRODUCIBLE = [
    *_with_backward("hardswish hardsigmoid leaky_relu"),
    *_kernels("sigmoid_backward tanh_backward lerp.Scalar lerp.Tensor"),
    *_kernels("exp log sin cos sqrt addcmul addcdiv", _rewrites.with_one_dtype),
    *(
        Row(name, None, _distributions.bernoulli, forms="this overload", takes_integers=True)
        for name in ("bernoulli_.float", "bernoulli_.Tensor")
    ),
    *(
        Row(f"{name}_", None, getattr(_distributions, name), forms="this overload")
        for name in ("cauchy", "exponential", "geometric", "log_normal")
    ),
    *(
        Row(f"normal.{name}", None, _distributions.normal)
        for name in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
    ),
]


def rows(reproducible: bool) -> Iterator[Row]:
    """Of two rows for an overload, the first holds."""
    decomposed = DECOMPOSED if reproducible else {}
    for row in _ALWAYS + (_IF_REPRODUCIBLE if reproducible else []):
        is_better = row.function is widened and row.operator in decomposed
        yield replace(row, function=decomposed[row.operator]) if is_better else row
    for name, function in decomposed.items():
        yield Row(name, None, function, forms="all overloads")
    for name in WIDENED:
        yield Row(name, None, widened, keys=ABOVE_AUTOGRAD, forms="all overloads")
