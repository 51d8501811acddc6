"""The fused operators of nn.MultiheadAttention and nn.TransformerEncoderLayer.

The modules call them in eval mode, if nothing needs a gradient. Each function here takes the steps
that its module takes otherwise, so that the grad mode changes no bit.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from softhalf.torch._functions.handlers import require, require_one_dtype

_KEY_PADDING = 1  # a `mask_type`


def _padded(x: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """A nested tensor as a padded batch, and the mask of its padding."""
    require(mask is None, "mask: is given for a nested tensor")
    lengths = torch.tensor([len(sequence) for sequence in x.unbind()], device=x.device)
    x = x.to_padded_tensor(0.0)
    return x, torch.arange(x.shape[1], device=x.device) >= lengths[:, None]


def multi_head_attention(
    _: object,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    require_one_dtype(q, k, v, qkv_weight, qkv_bias, out_weight, out_bias)
    require(q.ndim == 3 and q.shape == k.shape == v.shape, "the shapes do not match")
    require(q.numel() > 0, "the input is empty")
    padding, mask = (mask, None) if mask_type == _KEY_PADDING else (None, mask)
    if mask is not None and mask.ndim == 4:
        mask = mask.expand(len(q), heads, -1, -1).flatten(0, 1)
    by_token = q.transpose(0, 1)  # If q, k and v are one tensor, it projects them at once.
    q, k, v = (by_token if x is q else x.transpose(0, 1) for x in (q, k, v))
    y, weights = F.multi_head_attention_forward(
        *(q, k, v, width, heads, qkv_weight, qkv_bias),
        bias_k=None,
        bias_v=None,
        add_zero_attn=False,
        dropout_p=0.0,
        out_proj_weight=out_weight,
        out_proj_bias=out_bias,
        training=False,
        key_padding_mask=padding,
        need_weights=need_weights,
        attn_mask=mask,
        average_attn_weights=average_attn_weights,
    )
    return y.transpose(0, 1).contiguous(), weights


def encoder_layer(
    _: object,
    x: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm1_weight: Tensor,
    norm1_bias: Tensor,
    norm2_weight: Tensor,
    norm2_bias: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    is_nested = x.is_nested
    if is_nested:
        x, padding = _padded(x, mask)
        mask, mask_type = padding, _KEY_PADDING

    def attend(x: Tensor) -> Tensor:
        projections = qkv_weight, qkv_bias, out_weight, out_bias
        options: Any = {"mask": mask, "mask_type": mask_type, "need_weights": False}
        return multi_head_attention(None, x, x, x, width, heads, *projections, **options)[0]

    def feed_forward(x: Tensor) -> Tensor:
        hidden = F.linear(x, up_weight, up_bias)
        return F.linear(F.gelu(hidden) if use_gelu else hidden.relu_(), down_weight, down_bias)

    blocks = (attend, norm1_weight, norm1_bias), (feed_forward, norm2_weight, norm2_bias)
    for block, weight, bias in blocks:
        if norm_first:
            x = x + block(F.layer_norm(x, (width,), weight, bias, eps))
        else:
            x = F.layer_norm(x + block(x), (width,), weight, bias, eps)
    return torch._nested_tensor_from_mask(x, ~padding, False) if is_nested else x.contiguous()
