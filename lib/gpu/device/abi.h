// What the host hands to a kernel. Both sides compile this, so it has only fixed-size fields.
//
// A kernel takes its tensors, each as a pointer and a gpu_layout, then a gpu_slice, then its job.
// A family's device.h declares its jobs, for both sides, and then its kernels, for the device
// alone.
#ifndef SOFTHALF_GPU_DEVICE_ABI_H_
#define SOFTHALF_GPU_DEVICE_ABI_H_

#include "spec/random.h"

// The public constants, whose headers OpenCL C cannot read. gpu/jobs.h asserts that they agree.
enum { GPU_NONE, GPU_BF16, GPU_FP16, GPU_FP32, GPU_FP64, GPU_BOOL, GPU_INT32, GPU_INT64 };
enum { GPU_RELU = 1, GPU_GELU, GPU_GELU_TANH, GPU_SILU, GPU_SIGMOID, GPU_TANH };
enum { GPU_RELU6 = GPU_TANH + 1, GPU_LEAKY_RELU, GPU_HARDSIGMOID };
enum { GPU_NEAREST, GPU_TOWARD_ZERO, GPU_STOCHASTIC };
enum { GPU_UPDATE_STOCHASTIC, GPU_UPDATE_NEAREST, GPU_UPDATE_KAHAN, GPU_UPDATE_MASTER };
enum { GPU_FLUSH_TINY = 1, GPU_SATURATE = 2, GPU_ZERO_MASKED_ROWS = 8, GPU_ACCUMULATE = 128 };

// No group but a GEMM tile's is larger. All are a power of two.
#define GPU_MAX_GROUP 128
#define GPU_MAX_ROWS_GROUP 64  // in gpu_gemm_rows, whose sums then fit 1 KiB of local memory

// Strides are in elements, and 0 along a dimension of size 1, which so serves every index.
typedef struct {
  spec_u64 offset;  // in bytes
  spec_u32 dtype;   // GPU_NONE if the tensor is absent
  spec_u32 batch_stride, row_stride, col_stride;
} gpu_layout;

// The share of one launch: some of the groups, and terms `begin` to `end` of each one's `length`.
// Between launches, unfinished sums wait in the tensor `carry`.
typedef struct {
  spec_u32 first_group;
  spec_u32 begin, end, length;
} gpu_slice;

// The words of a handle's state.
enum {
  GPU_RAISED,   // flags, until softhalf_gpu_finish lowers them
  GPU_VETOED,   // whether the current call's data failed its check, so that it must write nothing
  GPU_COUNTED,  // the current call's indices that are not ignored
  GPU_STATE_WORDS
};
enum { GPU_BAD_INDEX = 1, GPU_NON_FINITE = 2 };

typedef struct {
  spec_u32 all_rows, rows;  // in the batch, and in one matrix
  spec_u32 cols;
  spec_u32 flags;
} gpu_shape;

// A call's indices cross a multiple of 2^32 at most once.
typedef struct {
  spec_key key, next_key;
  spec_u32 first_index;
} gpu_random;

typedef struct {
  spec_u64 ignore_index;
  gpu_shape shape;
  spec_u32 entries;  // an index that is not ignored must be below this
  spec_u32 is_mean;  // the rest is for cross-entropy
  float gradient_scale;
  spec_u32 padding;
} gpu_index_job;

#endif  // SOFTHALF_GPU_DEVICE_ABI_H_
