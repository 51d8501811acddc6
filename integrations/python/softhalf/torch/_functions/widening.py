"""The long tail of 16-bit operators: widens the operands, computes in fp32 and rounds once."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from softhalf.torch._functions.calls import (
    SIXTEEN_BITS,
    Signature,
    floating,
    named,
    operand_types,
    returned,
    signature,
    store,
)

# PyTorch refuses bf16 or fp16, forward or backward. A composite is listed beside the operators that
# it calls where it checks the type itself, or would round between them.
_REFUSED = """
    _add_relu _cdist_backward _cdist_forward _pdist_backward _pdist_forward cdist pdist
    _ctc_loss _ctc_loss_backward ctc_loss multi_margin_loss multi_margin_loss_backward
    multilabel_margin_loss_forward multilabel_margin_loss_backward rrelu_with_noise
    quantile nanquantile histogram histogramdd _histogramdd_bin_edges _histogramdd_from_bin_cts
    _histogramdd_from_bin_tensors complex polar sparse_sampled_addmm trace
    _upsample_inter_area2d _upsample_lanczos2d_aa _upsample_lanczos2d_aa_backward
    _standard_gamma _standard_gamma_grad _sample_dirichlet _dirichlet_grad binomial

    stft fft_fft fft_fft2 fft_fftn fft_ifft fft_ifft2 fft_ifftn fft_rfft fft_rfft2 fft_rfftn
    fft_irfft fft_irfft2 fft_irfftn fft_hfft fft_hfft2 fft_hfftn fft_ihfft fft_ihfft2 fft_ihfftn

    _linalg_det _linalg_eigh _linalg_eigvals _linalg_slogdet _linalg_solve_ex _linalg_svd
    cholesky cholesky_inverse cholesky_solve geqrf logdet lu_unpack nuclear_norm ormqr pinverse
    triangular_solve linalg_cholesky_ex linalg_cond linalg_det linalg_eig linalg_eigvals
    linalg_eigvalsh linalg_householder_product linalg_inv_ex linalg_ldl_factor_ex linalg_ldl_solve
    linalg_lstsq linalg_lu linalg_lu_factor_ex linalg_lu_solve linalg_matrix_norm
    linalg_matrix_power linalg_matrix_rank linalg_matrix_sqrth linalg_pinv linalg_polar linalg_qr
    linalg_solve linalg_solve_triangular linalg_svdvals linalg_vander

    special_airy_ai special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1
    special_chebyshev_polynomial_t special_chebyshev_polynomial_u special_chebyshev_polynomial_v
    special_chebyshev_polynomial_w special_erfcx special_hermite_polynomial_h
    special_hermite_polynomial_he special_i1 special_i1e special_laguerre_polynomial_l
    special_legendre_polynomial_p special_log_ndtr special_modified_bessel_i0
    special_modified_bessel_i1 special_modified_bessel_k0 special_modified_bessel_k1 special_ndtri
    special_scaled_modified_bessel_k0 special_scaled_modified_bessel_k1
    special_shifted_chebyshev_polynomial_t special_shifted_chebyshev_polynomial_u
    special_shifted_chebyshev_polynomial_v special_shifted_chebyshev_polynomial_w
    special_spherical_bessel_j0 special_zeta
"""

# PyTorch keeps a running sum or product in 16 bits, or a total that overflows fp16 before it is
# divided. Where only the backward operator is listed, the forward one is exact.
_SUMMED = """
    _embedding_bag _embedding_bag_forward_only _embedding_bag_dense_backward
    _embedding_bag_per_sample_weights_backward _coalesce _to_dense _sparse_addmm _sparse_sum
    index_reduce put scatter.reduce scatter.value_reduce scatter_reduce segment_reduce
    col2im unfold_backward reflection_pad1d_backward reflection_pad2d_backward
    reflection_pad3d_backward replication_pad1d_backward replication_pad2d_backward
    replication_pad3d_backward
    cumprod histc logcumsumexp nanmean nansum prod
    corrcoef cov cumulative_trapezoid trapezoid trapz _trilinear conv_tbc

    binary_cross_entropy binary_cross_entropy_with_logits cosine_embedding_loss cross_entropy_loss
    hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss poisson_nll_loss
    smooth_l1_loss soft_margin_loss triplet_margin_loss
"""

# PyTorch rounds intermediate values, such as coordinates, or terms that then cancel.
_ROUNDED = """
    affine_grid_generator grid_sampler_2d grid_sampler_3d fractional_max_pool2d
    fractional_max_pool3d
    bartlett_window blackman_window hamming_window hann_window kaiser_window
    cosine_similarity dist pairwise_distance renorm linalg_cross linalg_matrix_exp
    div.Tensor_mode erfc erfinv ldexp polygamma sinc special_i0e
    special_ndtr
    _batch_norm_with_update _native_batch_norm_legit native_batch_norm native_group_norm
    native_layer_norm
"""

# PyTorch draws the noise in 16 bits, so that rare events get the wrong probability.
_NOISY = """
    multinomial normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor
"""

WIDENED = tuple((_REFUSED + _SUMMED + _ROUNDED + _NOISY).split())


def _is_below_autograd() -> bool:
    return torch._C._dispatch_tls_is_dispatch_key_excluded(torch.DispatchKey.AutogradFunctionality)


def _is_mean_of_fp16_rows(call: dict[str, Any]) -> bool:
    """Only there does a bag go wrong, by overflow. Autograd keeps its own, sparse, gradient."""
    weight, indices = call["weight"], call["indices"]
    return (
        weight.dtype is torch.float16
        and call.get("mode") == 1
        and _is_below_autograd()
        and (weight.ndim, indices.ndim) == (2, 1)
        and bool(((indices >= 0) & (indices < len(weight))).all())
    )


def _with_used_rows(call: dict[str, Any]) -> dict[str, Any]:
    """The same bags from a table of only their rows, since the whole one may be vast."""
    rows, indices = call["indices"].unique(return_inverse=True)
    padding = (rows == call.get("padding_idx", -1)).nonzero()
    return call | {
        "weight": call["weight"].index_select(0, rows),
        "indices": indices.to(rows.dtype),
        "padding_idx": int(padding) if len(padding) else -1,
    }


_BAGS = ("_embedding_bag", "_embedding_bag_forward_only")

# Whether a call needs widening, for the operators whose other calls are right and faster without.
_IS_NEEDED: dict[str, Callable[[dict[str, Any]], bool]] = {
    **dict.fromkeys(_BAGS, _is_mean_of_fp16_rows),
    # fp16 has a complex type of its own.
    "complex": lambda call: call["real"].dtype is torch.bfloat16,
    # Autocast makes the inverse, and so the result, fp32.
    "linalg_matrix_power": lambda call: not torch.is_autocast_enabled("cpu"),
    "cross_entropy_loss": lambda call: (
        call["target"].is_floating_point() or call.get("label_smoothing", 0) > 0
    ),
    "div": lambda call: call["rounding_mode"] is not None,
    # The gradient raises the norm to a power, which overflows fp16.
    "linalg_vector_norm": lambda call: (
        _is_below_autograd() or abs(call.get("ord", 2)) not in (0, 1, 2, math.inf)
    ),
    "put": lambda call: bool(call.get("accumulate")),
}


def _narrow_type(form: Signature, call: dict[str, Any]) -> torch.dtype | None:
    """The 16-bit type that the call computes in. None if PyTorch promotes, or refuses the mix."""
    types = operand_types(form, call)
    outs = {out.dtype for out in floating(call, form.outs)}
    if call.get("dtype") is not None:
        # Operands are first cast to `dtype`, except that norms refuse to narrow them.
        types = {call["dtype"]} | (types if "norm" in form.name else set())
    if not (types and form.is_pointwise):
        types |= outs
    narrow = types.pop() if len(types) == 1 else None
    return narrow if narrow in SIXTEEN_BITS else None


def _each(convert: Callable[[Tensor], Tensor], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_each(convert, x) for x in value)
    return convert(value) if isinstance(value, Tensor) else value


def _widen(x: Tensor) -> Tensor:
    return x.float() if x.dtype in SIXTEEN_BITS else x


def _wide_arguments(form: Signature, call: dict[str, Any], narrow: torch.dtype) -> dict[str, Any]:
    wide = dict(call)
    if call.get("dtype") is not None:
        wide["dtype"] = torch.float32
        if "self" in call and call["self"].is_floating_point():
            wide["self"] = call["self"].to(narrow)
    for name in form.tensors:
        if isinstance(call.get(name), int | float):  # The dispatcher unwraps a wrapped number.
            wide[name] = torch.scalar_tensor(call[name], dtype=torch.float32)
        elif name in call:
            wide[name] = _each(_widen, wide[name])
    for name in form.outs:
        if call[name].is_floating_point():
            wide[name] = torch.empty_like(call[name], dtype=torch.float32)
        elif call[name].dtype is torch.complex32:
            wide[name] = torch.empty_like(call[name], dtype=torch.complex64)
    return wide


def widened(operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    """Calls `operator` in fp32. Above autograd, its backward pass then runs in fp32 too.

    Complex results stay complex64, since PyTorch can do next to nothing with a narrower one.
    """
    form = signature(operator)
    call = named(form, args, kwargs)
    narrow = _narrow_type(form, call)
    if narrow is None or (form.name in _IS_NEEDED and not _IS_NEEDED[form.name](call)):
        return NotImplemented
    if torch.is_grad_enabled() and any(out.requires_grad for out in floating(call, form.outs)):
        return NotImplemented  # PyTorch's error.
    if any(isinstance(call[name], list) for name in form.outs):
        return NotImplemented  # It copies the results of the functional form.
    if form.name in _BAGS:
        call = _with_used_rows(call)

    wide = _wide_arguments(form, call, narrow)
    with torch._C._DisableAutocast():  # It would narrow the products inside a composite again.
        results = operator(**wide)

    def rounded(x: Tensor) -> Tensor:
        if form.name == "polar" and narrow is torch.float16:  # As where PyTorch takes fp16.
            return x.to(torch.complex32)
        return x.to(narrow) if x.dtype is torch.float32 else x

    written = form.updated + form.outs
    if form.name == "native_batch_norm" and call["training"]:  # Its schema does not say so.
        written += ("running_mean", "running_var")
    for name in written:
        if wide[name] is not call[name]:
            store(rounded(wide[name]), call[name])
    return returned(form, call, results, lambda result: _each(rounded, result))
