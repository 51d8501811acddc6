/* Element types, and the description of a tensor apart from its buffer. */
#ifndef SOFTHALF_LAYOUT_H_
#define SOFTHALF_LAYOUT_H_

#include "softhalf/base.h"

SOFTHALF_BEGIN_C

typedef int32_t softhalf_dtype;
enum {
  SOFTHALF_NONE = 0, /* an optional operand is absent */
  SOFTHALF_BF16 = 1,
  SOFTHALF_FP16 = 2,
  SOFTHALF_FP32 = 3,
  SOFTHALF_FP64 = 4,  /* conversions only */
  SOFTHALF_BOOL = 5,  /* masks only: one byte, and nonzero means visible */
  SOFTHALF_INT32 = 6, /* indices only */
  SOFTHALF_INT64 = 7, /* indices only */
  /* Pixels and audio samples, as the source of softhalf_copy or softhalf_pad. */
  SOFTHALF_UINT8 = 8,
  SOFTHALF_INT8 = 9,
  SOFTHALF_UINT16 = 10,
  SOFTHALF_INT16 = 11
};

/* The bytes in one element, or 0 if `dtype` names no type. */
static inline size_t softhalf_dtype_size(softhalf_dtype dtype) {
  switch (dtype) {
    case SOFTHALF_BOOL:
    case SOFTHALF_UINT8:
    case SOFTHALF_INT8:
      return 1;
    case SOFTHALF_BF16:
    case SOFTHALF_FP16:
    case SOFTHALF_UINT16:
    case SOFTHALF_INT16:
      return 2;
    case SOFTHALF_FP32:
    case SOFTHALF_INT32:
      return 4;
    case SOFTHALF_FP64:
    case SOFTHALF_INT64:
      return 8;
    default:
      return 0;
  }
}

/* A batch of matrices. Element (b, i, j) is at b * batch_stride + i * row_stride + j * col_stride,
 * counted in elements.
 *
 * Each matrix is row-major (col_stride 1, row_stride >= cols) or, in GEMM only, column-major
 * (row_stride 1, col_stride >= rows). The stride of a dimension of size 1 is ignored, so a single
 * column, and in GEMM a single row, may have any spacing. An input may have any batch_stride. The
 * matrices of an output must not overlap: they follow each other, or lie side by side like heads.
 *
 * A buffer needs only the alignment of one element, and may be null if it has no elements. */
typedef struct softhalf_layout {
  softhalf_dtype dtype;
  size_t batch, rows, cols;
  size_t batch_stride, row_stride, col_stride;
} softhalf_layout;

/* As its row_stride, this marks a layout as that of packed weights. Any call that would read them
 * as a plain matrix, transposed or not, is then refused. */
#define SOFTHALF_PACKED_STRIDE ((size_t)-1 - 0x5041)

/* `batch` dense row-major matrices, one after the other. */
static inline softhalf_layout softhalf_matrices(softhalf_dtype dtype, size_t batch, size_t rows,
                                                size_t cols) {
  softhalf_layout layout = {dtype, batch, rows, cols, rows * cols, cols, 1};
  return layout;
}

/* One dense row-major matrix. */
static inline softhalf_layout softhalf_matrix(softhalf_dtype dtype, size_t rows, size_t cols) {
  return softhalf_matrices(dtype, 1, rows, cols);
}

/* The same memory, with rows and columns exchanged. */
static inline softhalf_layout softhalf_transposed(softhalf_layout layout) {
  softhalf_layout transposed = layout;
  transposed.rows = layout.cols;
  transposed.cols = layout.rows;
  transposed.row_stride = layout.col_stride;
  transposed.col_stride = layout.row_stride;
  return transposed;
}

SOFTHALF_END_C

#endif /* SOFTHALF_LAYOUT_H_ */
