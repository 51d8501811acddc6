// What the host hands to a kernel. Both sides compile this, so it has only fixed-size fields.
//
// A kernel takes its tensors, each as a pointer and a gpu_layout, then a gpu_slice, then its job,
// and last the local memory that its plan asked for.
// A family's device.h declares its jobs, for both sides, and then its kernels, for the device
// alone.
#ifndef SOFTHALF_GPU_DEVICE_ABI_H_
#define SOFTHALF_GPU_DEVICE_ABI_H_

#include "spec/random.h"

// The public constants, whose headers OpenCL C cannot read. gpu/jobs.h asserts that they agree.
enum { GPU_NONE, GPU_BF16, GPU_FP16, GPU_FP32, GPU_FP64, GPU_BOOL, GPU_INT32, GPU_INT64 };
enum { GPU_UINT8 = GPU_INT64 + 1, GPU_INT8, GPU_UINT16, GPU_INT16 };
enum { GPU_RELU = 1, GPU_GELU, GPU_GELU_TANH, GPU_SILU, GPU_SIGMOID, GPU_TANH };
enum { GPU_RELU6 = GPU_TANH + 1, GPU_LEAKY_RELU, GPU_HARDSIGMOID };
enum { GPU_NEAREST, GPU_TOWARD_ZERO, GPU_STOCHASTIC };
enum { GPU_UPDATE_STOCHASTIC, GPU_UPDATE_NEAREST, GPU_UPDATE_KAHAN, GPU_UPDATE_MASTER };
enum { GPU_FLUSH_TINY = 1, GPU_SATURATE = 2, GPU_ZERO_MASKED_ROWS = 8, GPU_ACCUMULATE = 128 };

// An item takes this many neighbouring elements at a time. See octet.h.
#define GPU_OCTET 8

// Strides are in elements, and 0 along a dimension of size 1, which so serves every index. It has
// no padding, for the sake of devices that take only 256 bytes of parameters.
typedef struct {
  spec_u32 offset;             // in bytes
  unsigned short high_offset;  // in units of 2^32
  unsigned short dtype;        // GPU_NONE if the tensor is absent
  spec_u32 batch_stride, row_stride, col_stride;
} gpu_layout;

// Granlund and Montgomery's division by multiplication, for numbers below 2^31.
typedef struct {
  spec_u32 value, multiplier, shift;
} gpu_divisor;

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
  GPU_FAULTS,   // what the probe found
  GPU_STATE_WORDS
};
enum { GPU_BAD_INDEX = 1, GPU_NON_FINITE = 2 };
enum { GPU_FUSES = 1, GPU_FLUSHES_FP32 = 2, GPU_FLUSHES_FP16 = 4, GPU_DROPS_ZERO_SIGNS = 8 };

typedef struct {
  spec_u32 all_rows, cols;
  gpu_divisor rows;    // in one matrix
  gpu_divisor octets;  // in one row
  spec_u32 flags;
} gpu_shape;

// How a group is divided among rows: see team.h. Teams that take turns have neighbouring items on
// neighbouring rows, which suits rows that are not contiguous.
typedef struct {
  unsigned char size_bits, count_bits;  // logarithms
  unsigned short take_turns;
} gpu_teams;

// A team's local memory: a chunk of terms, 16 chains, and a gap that moves the next to other banks.
#define GPU_TEAM_CHUNK(size) (((size) > 16 ? (size) : 16) * GPU_OCTET)
#define GPU_TEAM_WORDS(size, take_turns) (GPU_TEAM_CHUNK(size) + 2 * 16 + ((take_turns) ? 4 : 16))

// A call's indices cross a multiple of 2^32 at most once.
typedef struct {
  spec_key key, next_key;
  spec_u32 first_index;
} gpu_random;

typedef struct {
  spec_u64 ignore_index;
  spec_u32 ignores;  // whether there is such an index
  spec_u32 entries;  // any other must be below this
} gpu_index_rule;

#endif  // SOFTHALF_GPU_DEVICE_ABI_H_
