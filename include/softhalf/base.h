/* The version, the statuses and flags, and the rules that all operations share.
 *
 * These hold wherever a function's comment does not say otherwise:
 *
 * Types     Tensors are bf16, fp16 or fp32, mixed freely. A softhalf_layout is row-major, and a
 *           softhalf_tensor has any strides. An optional one is absent if its dtype is
 *           SOFTHALF_NONE, and its pointer must then be null.
 * Rounding  Inputs are widened exactly, and arithmetic is fp32, in a fixed order. A result is
 *           rounded to its type once, to nearest with ties to even, and overflows to Inf.
 * Specials  Inf, NaN and -0 pass through a formula as IEEE 754 says, so 0 * Inf is NaN. A sum
 *           starts from +0. The sign and the payload of a NaN are not defined.
 * Empty     A size may be 0. A buffer without elements may be null, and a sum of nothing is +0.
 * Aliasing  Inputs may overlap each other. An output may overlap no other buffer, and no buffer the
 *           workspace: that is SOFTHALF_OVERLAP. Blocks of columns in one matrix do not overlap.
 *           "In place on x" allows x's own pointer, with the same shape, strides and element size.
 * Error     A limit is the distance from the exact formula. It holds where inputs and exact results
 *           are finite, and 0 or at least 2^-126 in magnitude. An ulp is that of the output's type.
 * Bits      A result depends only on the values and the parameters, whatever they are. Subnormals
 *           are kept. The one exception is a GPU that flushes them: see softhalf_gpu_info.
 * Safety    A call checks its arguments before it writes. It does not allocate, throw or set errno,
 *           and any number may run at once. It ignores the caller's floating-point mode, and leaves
 *           it as it was, but may raise the sticky exception flags. */
#ifndef SOFTHALF_BASE_H_
#define SOFTHALF_BASE_H_

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SOFTHALF_VERSION_MAJOR 0
#define SOFTHALF_VERSION_MINOR 2
#define SOFTHALF_VERSION_PATCH 0

/* A program that calls the DLL needs no dllimport, since only functions are exported. */
#if defined(SOFTHALF_BUILDING_DLL)
#define SOFTHALF_API __declspec(dllexport)
#elif defined(__GNUC__)
#define SOFTHALF_API __attribute__((visibility("default")))
#else
#define SOFTHALF_API
#endif

#ifdef __cplusplus
#define SOFTHALF_BEGIN_C extern "C" {
#define SOFTHALF_END_C }
#else
#define SOFTHALF_BEGIN_C
#define SOFTHALF_END_C
#endif

SOFTHALF_BEGIN_C

/* Enumerations are stored as int32_t, because the size of a C enum depends on compiler flags. */
typedef int32_t softhalf_code;
enum {
  SOFTHALF_OK = 0,
  SOFTHALF_NULL_POINTER = 1,  /* a required pointer is null */
  SOFTHALF_BAD_DTYPE = 2,     /* an operand cannot have this element type */
  SOFTHALF_BAD_SHAPE = 3,     /* sizes do not match */
  SOFTHALF_BAD_STRIDE = 4,    /* a stride is too short, or no dimension is contiguous */
  SOFTHALF_BAD_VALUE = 5,     /* a hyperparameter, option or index is out of range */
  SOFTHALF_MISALIGNED = 6,    /* a buffer is not aligned to the size of its elements */
  SOFTHALF_TOO_LARGE = 7,     /* an operand exceeds the address space, or a stated limit */
  SOFTHALF_OVERLAP = 8,       /* an output shares memory with another buffer */
  SOFTHALF_UNSUPPORTED = 9,   /* the call is sensible, but this build or CPU cannot run it */
  SOFTHALF_NO_RESOURCES = 10, /* a create function or a GPU could not get memory or threads */
  SOFTHALF_NON_FINITE = 11,   /* an optimizer step was skipped: see SOFTHALF_SKIP_NON_FINITE */
  SOFTHALF_NO_DEVICE = 12,    /* there is no GPU driver, or no such device */
  SOFTHALF_BUILD_FAILED = 13, /* a device's compiler refused a kernel: see softhalf_gpu_log */
  SOFTHALF_DEVICE_ERROR = 14  /* a GPU driver failed in another way: see softhalf_gpu_log */
};

/* What a call returns. Unless `code` is SOFTHALF_OK, the call has written nothing. The message is
 * for people: its words may change, and a build with SOFTHALF_MESSAGES=OFF leaves them out. */
typedef struct softhalf_status {
  softhalf_code code;
  const char* message; /* static and never null: names the argument and the rule that it broke */
} softhalf_status;

/* Options, combined with `|`. Each argument struct names those it takes. Others are refused. */
typedef uint32_t softhalf_flags;
enum {
  /* Write +0 for results below 2^-56 in magnitude, -0 included. This keeps a chain of bf16 or fp32
   * operations clear of fp32 subnormals, on which many CPUs are slow. */
  SOFTHALF_FLUSH_TINY = 1 << 0,
  /* Clamp to the destination's largest finite value, infinities too. A NaN stays a NaN. */
  SOFTHALF_SATURATE = 1 << 1,
  /* The buffer of B was written by softhalf_pack. */
  SOFTHALF_PACKED_B = 1 << 2,
  /* A row whose logits are all -Inf gives +0 instead of NaN, in log-softmax too. */
  SOFTHALF_ZERO_MASKED_ROWS = 1 << 3,
  /* Read the gradients first, and return SOFTHALF_NON_FINITE if one is Inf or NaN. */
  SOFTHALF_SKIP_NON_FINITE = 1 << 4,
  /* SGD uses Nesterov momentum. */
  SOFTHALF_NESTEROV = 1 << 5,
  /* A query sees no key after its own, where the last query is at the last key. */
  SOFTHALF_CAUSAL = 1 << 6,
  /* Add each finished fp32 sum to what the output holds, before the one rounding. */
  SOFTHALF_ACCUMULATE = 1 << 7,
  /* In place of SOFTHALF_CAUSAL: the first query is at the first key, as in PyTorch's is_causal. */
  SOFTHALF_CAUSAL_TOP_LEFT = 1 << 8,
  /* The convolution is a transposed one. */
  SOFTHALF_TRANSPOSED = 1 << 9,
  /* A last window may hang over the end: see softhalf_window_count. */
  SOFTHALF_CEIL_MODE = 1 << 10,
  /* An average counts the padding as zeros, which is PyTorch's default. */
  SOFTHALF_COUNT_PADDING = 1 << 11,
  /* The first and last outputs of a resize lie on the first and last inputs. */
  SOFTHALF_ALIGN_CORNERS = 1 << 12,
  /* A resize that shrinks widens its filter. */
  SOFTHALF_ANTIALIAS = 1 << 13
};

/* The version of the linked library, as "major.minor.patch". */
SOFTHALF_API const char* softhalf_version(void);

SOFTHALF_END_C

#endif /* SOFTHALF_BASE_H_ */
