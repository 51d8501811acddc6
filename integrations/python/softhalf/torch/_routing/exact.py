"""The operators that need no routing to be reproducible.

The claim is for real numbers. It leaves open the sign and payload of a NaN, and which zero is the
larger when +0 meets -0, since instruction sets disagree on both. As in PyTorch, an assignment
that names one element twice may keep either value.
"""

# They move, choose or compare values.
_SELECTING = """
    _index_put_impl _stack _to_copy cat channel_shuffle clone complex conj_physical copy dequantize
    eye fill flip gather im2col index index_copy index_fill index_select lu_unpack masked_fill
    masked_scatter masked_select max_unpool2d max_unpool3d narrow_copy native_channel_shuffle
    pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d reflection_pad3d
    replication_pad1d replication_pad2d replication_pad3d roll scatter take tril triu where zero
    _spdiags _to_sparse _to_sparse_bsc _to_sparse_bsr _to_sparse_csc _to_sparse_csr to_mkldnn
    _jagged_to_padded_dense_forward _padded_dense_to_jagged_forward _nested_from_padded
    _nested_tensor_from_mask

    all any bucketize count_nonzero eq equal ge gt heaviside isin isnan isneginf isposinf le
    logical_and logical_not logical_or logical_xor lt ne nonzero nonzero_static searchsorted signbit

    _aminmax _cummax_helper _cummin_helper _unique _unique2 amax amin aminmax argmax argmin clamp
    clamp_max clamp_min fmax fmin kthvalue max maximum median min minimum mode nanmedian sort topk
    unique_consecutive unique_dim unique_dim_consecutive

    hardshrink hardshrink_backward hardtanh hardtanh_backward relu softshrink_backward threshold
    threshold_backward
"""

# IEEE operations, of which no product feeds a sum, so that a compiler can fuse none.
_ARITHMETIC = """
    _amp_foreach_non_finite_check_and_unscale _amp_update_scale _prelu_kernel _prelu_kernel_backward
    abs angle ceil copysign div.Tensor floor frac frexp mul nan_to_num neg nextafter
    fractional_max_pool2d fractional_max_pool3d reciprocal round sgn sign softshrink trunc
"""

# Sums or products in the order of the indices, whatever the vectors and the threads.
_SEQUENTIAL = """
    bincount col2im cumprod index_reduce reflection_pad1d_backward reflection_pad2d_backward
    reflection_pad3d_backward replication_pad1d_backward replication_pad2d_backward
    replication_pad3d_backward scatter_reduce segment_reduce _segment_reduce_backward trace
    unfold_backward fractional_max_pool2d_backward fractional_max_pool3d_backward
"""

# Integers from PyTorch's generator, which is the same everywhere.
_DRAWING = "random randperm"

# They leave all else to operators that they call through the dispatcher.
_DELEGATING = """
    _embedding_bag_backward bernoulli.out embedding_renorm multinomial native_dropout
    native_dropout_backward rsub
"""

SELECTING = tuple(_SELECTING.split())  # which holds for complex numbers too
EXACT = tuple((_SELECTING + _ARITHMETIC + _SEQUENTIAL + _DRAWING + _DELEGATING).split())

# Views, allocation, metadata and reads of a scalar.
_IDLE = """
    _assert_async _efficientzerotensor _functional_assert_async _fused_sdp_choice
    _local_scalar_dense _make_dep_token _nested_tensor_from_mask_left_aligned
    _nested_view_from_buffer _reshape_alias as_strided empty empty_strided from_file is_set_to
    resize set unfold view view_as_complex view_as_real

    _coalesced _dimI _dimV _indices _nnz _pin_memory _sparse_broadcast_to
    _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors _values ccol_indices
    col_indices copy_sparse_to_sparse crow_indices dense_dim empty_like indices is_coalesced
    is_pinned permute resize_as_sparse row_indices select select_copy sparse_dim sparse_resize
    sparse_resize_and_clear unsqueeze values zeros
"""

NO_WORK = tuple(_IDLE.split())
