/* Rotary position embedding, and the table of cosines and sines that it reads.
 *
 * The rules of base.h apply. A table is one fp32 matrix with a row for each position. A row holds
 * the cosine for each pair, and then the sine for each pair, and there is at least one pair. */
#ifndef SOFTHALF_ROTARY_H_
#define SOFTHALF_ROTARY_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef struct softhalf_rotary_table_args {
  size_t struct_size;
  double base;             /* from 1 to 2^64 */
  uint32_t first_position; /* that of row 0; plus the rows, it is below 2^32 */
  softhalf_layout table;
} softhalf_rotary_table_args;

/* A base of 10000, and a dense table that turns `width` elements, an even number, of each head. */
static inline softhalf_rotary_table_args softhalf_rotary_table_defaults(size_t positions,
                                                                        size_t width) {
  softhalf_rotary_table_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.base = 10000;
  args.table = softhalf_matrix(SOFTHALF_FP32, positions, width);
  return args;
}

/* Fills the table for the angles position * frequency[i], where frequency[i] = base^(-2 i / width).
 * For a model that rescales them, `frequencies` gives all width / 2, each from 0 to 1, in place of
 * the base; otherwise it is null.
 *
 * Error: an entry is computed in double, without libm, and is within 2^-25 + (position + 1) *
 * 2^-49. It depends on its position, not on which rows are filled with it. */
SOFTHALF_API softhalf_status softhalf_rotary_table(const softhalf_context* context,
                                                   const softhalf_rotary_table_args* args,
                                                   const double* frequencies, float* table);

typedef int32_t softhalf_pairing;
enum {
  SOFTHALF_PAIR_HALVES = 0,    /* pair i is elements i and i + width / 2, as in GPT-NeoX */
  SOFTHALF_PAIR_NEIGHBOURS = 1 /* pair i is elements 2 i and 2 i + 1, as in GPT-J */
};

typedef struct softhalf_rotary_args {
  size_t struct_size;
  softhalf_pairing pairing;
  softhalf_dtype position_dtype; /* SOFTHALF_INT32, SOFTHALF_INT64, or SOFTHALF_NONE for none */
  softhalf_flags flags;          /* SOFTHALF_FLUSH_TINY */
  size_t first_position;         /* added to every position: the length of a cache, say */
  size_t head_width;             /* a row is whole heads, each at least as wide as the table */
  softhalf_layout x, y;          /* of one shape */
  softhalf_layout table;
} softhalf_rotary_args;

/* Halves, no positions, heads as wide as the table, and a y laid out like x. */
static inline softhalf_rotary_args softhalf_rotary_defaults(softhalf_layout x,
                                                            softhalf_layout table) {
  softhalf_rotary_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.head_width = table.cols;
  args.x = x;
  args.y = x;
  args.table = table;
  return args;
}

/* Turns each pair (a, b) into (a * cos - b * sin, b * cos + a * sin), each step in fp32. The
 * elements of a head beyond the table's width are only converted.
 *
 * A row of x takes the table's row first_position + p. Its p is in `positions`, which has one for
 * each of the batch * rows rows, or else is its index in its matrix. A negative p, or a row that
 * the table lacks, is refused.
 *
 * Error: before its rounding, a result is within 2^-22 * (|a| + |b|). Inf or NaN in a pair leaves
 * neither of its results finite, even at position 0. y may be in place on x. */
SOFTHALF_API softhalf_status softhalf_rotary(const softhalf_context* context,
                                             const softhalf_rotary_args* args, const void* x,
                                             const float* table, const void* positions, void* y);

/* The same with -sin: the inverse rotation, which takes dy to dx. args->x describes dy, and args->y
 * describes dx. */
SOFTHALF_API softhalf_status softhalf_rotary_backward(const softhalf_context* context,
                                                      const softhalf_rotary_args* args,
                                                      const void* dy, const float* table,
                                                      const void* positions, void* dx);

SOFTHALF_END_C

#endif /* SOFTHALF_ROTARY_H_ */
