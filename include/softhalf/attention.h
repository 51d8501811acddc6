/* Scaled dot-product attention and its backward pass, without storing the matrix of scores.
 *
 * The rules of base.h apply. Below, a head has M queries and N keys. Queries and keys are D wide,
 * and values are E wide. There may be no sequences, queries or keys, but no other size is 0. */
#ifndef SOFTHALF_ATTENTION_H_
#define SOFTHALF_ATTENTION_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"
#include "softhalf/random.h"

SOFTHALF_BEGIN_C

/* The most that D and E may be. */
#define SOFTHALF_ATTENTION_MAX_WIDTH 2048

/* A matrix for each head of each sequence. Element (s, h, i, j) is at s * sequence_stride +
 * h * head_stride + i * row_stride + j, counted in elements.
 *
 * An input may have any strides, 0 included. Those of an output must nest: in order of size, each
 * steps over all that the smaller ones cover. The stride of a dimension of size 1 is ignored. */
typedef struct softhalf_heads {
  softhalf_dtype dtype;
  size_t sequences, heads, rows, cols;
  size_t sequence_stride, head_stride, row_stride;
} softhalf_heads;

/* Dense [sequences, heads, rows, cols]. For a KV cache, give its capacity, then lower `rows`. */
static inline softhalf_heads softhalf_heads_stacked(softhalf_dtype dtype, size_t sequences,
                                                    size_t heads, size_t rows, size_t cols) {
  softhalf_heads layout = {dtype, sequences,           heads,       rows,
                           cols,  heads * rows * cols, rows * cols, cols};
  return layout;
}

/* [sequences, rows, heads, cols], in a matrix with a row for each token. `row_stride` is
 * heads * cols, or more if the heads are a block of its columns, as in a fused QKV projection. */
static inline softhalf_heads softhalf_heads_side_by_side(softhalf_dtype dtype, size_t sequences,
                                                         size_t heads, size_t rows, size_t cols,
                                                         size_t row_stride) {
  softhalf_heads layout = {dtype, sequences,         heads, rows,
                           cols,  rows * row_stride, cols,  row_stride};
  return layout;
}

typedef struct softhalf_attention_args {
  size_t struct_size;
  float scale;          /* finite; 0 stands for 1 / sqrt(D), with each step rounded to fp32 */
  softhalf_flags flags; /* SOFTHALF_CAUSAL or SOFTHALF_CAUSAL_TOP_LEFT, SOFTHALF_FLUSH_TINY */
  /* Each is bf16, fp16 or fp32, independently of the others, and all have the same sequences. The
   * heads of k and v divide those of q and y: each serves a group of consecutive query heads. */
  softhalf_heads q; /* M x D */
  softhalf_heads k; /* N x D */
  softhalf_heads v; /* N x E */
  softhalf_heads y; /* M x E */
  /* Each is M x N, or absent. Its sequences, heads and rows are those of q, or 1 to serve all. */
  softhalf_heads bias;      /* bf16, fp16 or fp32 */
  softhalf_heads mask;      /* SOFTHALF_BOOL */
  float soft_cap;           /* 0 for none, or from 2^-60 to 2^60 */
  float dropout;            /* the probability of dropping a weight: from 0 to 1 */
  softhalf_counter counter; /* for dropout, by the index in [sequences, heads, M, N] */
} softhalf_attention_args;

/* The usual scale, and every key visible. */
static inline softhalf_attention_args softhalf_attention_defaults(softhalf_heads q,
                                                                  softhalf_heads k,
                                                                  softhalf_heads v,
                                                                  softhalf_heads y) {
  softhalf_attention_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.q = q;
  args.k = k;
  args.v = v;
  args.y = y;
  return args;
}

/* y = softmax(scale * q * k' + bias) * v in each head, over the keys that a query sees. Key j is
 * hidden from query i if the mask is 0, if the bias is -Inf, or with SOFTHALF_CAUSAL if
 * j > i + N - M. With SOFTHALF_CAUSAL_TOP_LEFT it is hidden if j > i.
 *
 * A soft cap c replaces s = scale * q * k' by c * tanh(s * (1 / c)) before the bias is added, as in
 * Gemma 2. Dropout drops those weights from sum(w * v) that softhalf_dropout would drop from the
 * whole matrix of scores, and multiplies y by 1 / (1 - dropout). sum(w) keeps them.
 *
 * Order: each step is in fp32, and each sum is one chain from +0 in the order of its index. With
 * z = scale * sum(q * k) + bias, a key's weight w is exp(z - max z), or 0 if z - max z < -33. It is
 * rounded to 16 bits if v is bf16, and to 13 if v is fp16. y is sum(w * v) / sum(w), rounded to
 * nearest once. So hidden keys and other queries change no bit of a row: one query against a cache
 * gives that row of a full pass, with or without padding. q * k is added exactly, as by fma, if
 * both have 16 bits, and w * v if v has. Other products are rounded first.
 *
 * A key of weight 0, as every hidden one is, is left out whatever its k and v hold. A query that
 * sees no key gives +0. One with a visible z of NaN or +Inf gives NaN.
 *
 * Error: before its rounding, y is within r * max |v| of the exact result, over the visible keys.
 * r = 2 u + 2^-23 * (N + 40 + (D + 2) * max(|scale| * sum |q * k| + |bias|)), if that is below 1/8,
 * where u is 2^-16 for a bf16 v, 2^-13 for fp16, and 0 for fp32. With a soft cap, add 8 to D. With
 * dropout, the limit grows as y does.
 *
 * `statistics` is null, or receives what the backward pass needs: max z and sum(w) for each query,
 * as a dense [sequences, heads, M, 2]. max z is -FLT_MAX where the sum is 0 or NaN.
 *
 * It is never in place, but y may be another block of columns in the matrix of q, k and v. */
SOFTHALF_API softhalf_status softhalf_attention(const softhalf_context* context,
                                                const softhalf_attention_args* args, const void* q,
                                                const void* k, const void* v, const void* bias,
                                                const void* mask, void* y, float* statistics);

/* The workspace for that call on `threads` threads. The least is 0 wherever a row of q and one of
 * y fit the port's stack budget. A call with less than the least gets SOFTHALF_BAD_VALUE. */
SOFTHALF_API softhalf_status softhalf_attention_workspace(const softhalf_attention_args* args,
                                                          size_t threads,
                                                          softhalf_workspace_size* size);

typedef struct softhalf_attention_backward_args {
  size_t struct_size;
  /* Those of the forward pass. */
  float scale;
  softhalf_flags flags;
  softhalf_heads q, k, v, y, bias, mask;
  /* Each is bf16, fp16 or fp32, with the shape of the operand that it is named after. */
  softhalf_heads dy, dq, dk, dv;
  softhalf_heads dbias; /* may be absent */
  /* Those of the forward pass. */
  float soft_cap, dropout;
  softhalf_counter counter;
} softhalf_attention_backward_args;

/* Gradients laid out like their operands, and none for the bias. */
static inline softhalf_attention_backward_args softhalf_attention_backward_defaults(
    const softhalf_attention_args* forward) {
  softhalf_attention_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.scale = forward->scale;
  args.flags = forward->flags;
  args.q = args.dq = forward->q;
  args.k = args.dk = forward->k;
  args.v = args.dv = forward->v;
  args.y = args.dy = forward->y;
  args.bias = forward->bias;
  args.mask = forward->mask;
  args.soft_cap = forward->soft_cap;
  args.dropout = forward->dropout;
  args.counter = forward->counter;
  return args;
}

/* The gradients of softhalf_attention, from the y and the statistics that it wrote. For each query
 * and key, p = exp(z - max z) * (1 / sum(w)) and dz = p * (sum(dy * v) - sum(dy * y)). Then
 *
 *   dq = scale * sum(dz * k)   over keys
 *   dk = scale * sum(dz * q)   over the heads of the group, and within each over queries
 *   dv = sum(p * dy)           likewise
 *   dbias = sum(dz)            over the sequences, heads and queries that share an element
 *
 * With dropout, sum(dy * v) and dv have the factor of y, and a dropped key has +0 for that sum and
 * for its p in dv. With a soft cap, dq and dk have sum(dy * v) - sum(dy * y) times tanh's slope.
 *
 * Order: steps and sums are as in the forward pass. p is rounded like w, to suit dy, before it
 * multiplies dy. dz is rounded to 13 bits if q or k is fp16, and otherwise to 16 if one is bf16.
 * Products of a 16-bit operand with p, dz or another such are added exactly, but for dy * y.
 * SOFTHALF_FLUSH_TINY also cuts dz. Each result is rounded to nearest once.
 *
 * A query and a key whose weight was 0 add nothing to any sum, whatever q, k, v and dy hold. A dz
 * of 2^117 or more may give NaN instead of a huge gradient.
 *
 * Error: before its rounding, a gradient is within (r + 2^-23 * (E + the length of its sum)) * g of
 * the exact formula for the given y. r is the largest of the forward pass, with the largest u of
 * any input, and g is the formula with all terms made positive and 2^-24 added to each visible p.
 * The rounding of a 16-bit y reaches dq, dk and dbias; an fp32 y avoids that.
 *
 * It is never in place, but dq, dk and dv may be blocks of columns in one matrix. */
SOFTHALF_API softhalf_status softhalf_attention_backward(
    const softhalf_context* context, const softhalf_attention_backward_args* args, const void* q,
    const void* k, const void* v, const void* bias, const void* mask, const void* y,
    const float* statistics, const void* dy, void* dq, void* dk, void* dv, void* dbias);

/* The workspace for that call on `threads` threads. The least grows with D and E, but not with M,
 * N or the threads. A call with less gets SOFTHALF_BAD_VALUE. */
SOFTHALF_API softhalf_status softhalf_attention_backward_workspace(
    const softhalf_attention_backward_args* args, size_t threads, softhalf_workspace_size* size);

SOFTHALF_END_C

#endif /* SOFTHALF_ATTENTION_H_ */
