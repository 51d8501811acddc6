/* The description of an N-dimensional tensor, and copies between any two layouts.
 *
 * The rules of base.h apply. */
#ifndef SOFTHALF_TENSOR_H_
#define SOFTHALF_TENSOR_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

#define SOFTHALF_MAX_RANK 8

/* Element (i0, i1, ...) is at i0 * strides[0] + i1 * strides[1] + ..., counted in elements. A rank
 * of 0 describes one element.
 *
 * Results depend on the order of the axes, and never on the strides. So an image is always
 * [samples, channels, height, width], and its strides say where the channels lie.
 *
 * An input may have any strides, 0 included. Those of an output must nest: in order of size, each
 * steps over all that the smaller ones cover. The stride of an axis of size 1 is ignored.
 *
 * An input "broadcasts to" a tensor as in NumPy: their last axes are paired, and an axis that is
 * missing or has size 1 serves every index. */
typedef struct softhalf_tensor {
  softhalf_dtype dtype;
  uint32_t rank;
  size_t sizes[SOFTHALF_MAX_RANK];
  size_t strides[SOFTHALF_MAX_RANK];
} softhalf_tensor;

/* Without gaps, and with the last axis contiguous. An image then has its channels first. */
static inline softhalf_tensor softhalf_dense(softhalf_dtype dtype, uint32_t rank,
                                             const size_t* sizes) {
  softhalf_tensor tensor;
  size_t stride = 1;
  memset(&tensor, 0, sizeof tensor);
  tensor.dtype = dtype;
  tensor.rank = rank;
  while (rank > 0 && rank <= SOFTHALF_MAX_RANK) {
    --rank;
    tensor.sizes[rank] = sizes[rank];
    tensor.strides[rank] = stride;
    stride *= sizes[rank];
  }
  return tensor;
}

/* Without gaps, and with axis 1 contiguous: sizes of [N, C, H, W] are stored as NHWC. */
static inline softhalf_tensor softhalf_channels_last(softhalf_dtype dtype, uint32_t rank,
                                                     const size_t* sizes) {
  softhalf_tensor tensor = softhalf_dense(dtype, rank, sizes);
  if (rank < 3 || rank > SOFTHALF_MAX_RANK) return tensor;
  tensor.strides[1] = 1;
  while (--rank > 1) tensor.strides[rank] *= sizes[1];
  return tensor;
}

/* Without gaps, and with its channels last if those of `model` are. It has the model's rank. */
static inline softhalf_tensor softhalf_stored_like(const softhalf_tensor* model,
                                                   const size_t* sizes) {
  return model->rank > 2 && model->sizes[1] > 1 && model->strides[1] == 1
             ? softhalf_channels_last(model->dtype, model->rank, sizes)
             : softhalf_dense(model->dtype, model->rank, sizes);
}

/* The same memory, whose axis i is axis order[i] of `tensor`. Unless `order` names each axis once,
 * the result has no valid rank, and calls refuse it. */
static inline softhalf_tensor softhalf_permuted(softhalf_tensor tensor, const uint32_t* order) {
  softhalf_tensor permuted = tensor;
  uint32_t i, seen = 0;
  for (i = 0; i < tensor.rank && tensor.rank <= SOFTHALF_MAX_RANK; ++i) {
    if (order[i] >= tensor.rank || (seen >> order[i] & 1) != 0) {
      permuted.rank = UINT32_MAX;
      break;
    }
    seen |= 1U << order[i];
    permuted.sizes[i] = tensor.sizes[order[i]];
    permuted.strides[i] = tensor.strides[order[i]];
  }
  return permuted;
}

typedef struct softhalf_copy_args {
  size_t struct_size;
  /* x broadcasts to y. If y is bf16, fp16 or fp32, x is one of those or an integer of 8 or 16 bits.
   * A y of any other dtype takes only its own. */
  softhalf_tensor x, y;
} softhalf_copy_args;

static inline softhalf_copy_args softhalf_copy_defaults(softhalf_tensor x, softhalf_tensor y) {
  softhalf_copy_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.x = x;
  args.y = y;
  return args;
}

/* y = x, rounded to nearest once. With a permuted x it transposes, with one element it fills, and
 * with a y that is part of a larger tensor it concatenates, or appends to a cache.
 *
 * Error: none but that rounding. y may be in place on x. */
SOFTHALF_API softhalf_status softhalf_copy(const softhalf_context* context,
                                           const softhalf_copy_args* args, const void* x, void* y);

/* What two more elements on each side make of a b c. */
typedef int32_t softhalf_padding;
enum {
  SOFTHALF_PAD_CONSTANT = 0,  /* v v a b c v v */
  SOFTHALF_PAD_REFLECT = 1,   /* c b a b c b a; each side is shorter than x */
  SOFTHALF_PAD_REPLICATE = 2, /* a a a b c c c */
  SOFTHALF_PAD_CIRCULAR = 3   /* b c a b c a b; each side is no longer than x */
};

typedef struct softhalf_pad_args {
  size_t struct_size;
  softhalf_padding padding;
  float value;                      /* for SOFTHALF_PAD_CONSTANT */
  size_t before[SOFTHALF_MAX_RANK]; /* where x starts in y; the rest of y comes after it */
  softhalf_tensor x;                /* may also be an integer of 8 or 16 bits */
  softhalf_tensor y;                /* of the same rank */
} softhalf_pad_args;

/* Zeros after x. */
static inline softhalf_pad_args softhalf_pad_defaults(softhalf_tensor x, softhalf_tensor y) {
  softhalf_pad_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.x = x;
  args.y = y;
  return args;
}

/* Copies x into y, as softhalf_copy does, and fills the rest of y. It is never in place. */
SOFTHALF_API softhalf_status softhalf_pad(const softhalf_context* context,
                                          const softhalf_pad_args* args, const void* x, void* y);

SOFTHALF_END_C

#endif /* SOFTHALF_TENSOR_H_ */
