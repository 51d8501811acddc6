// Element access and row sums for the reference loops.
#ifndef SOFTHALF_TESTS_REFERENCE_ELEMENTS_H_
#define SOFTHALF_TESTS_REFERENCE_ELEMENTS_H_

#include <math.h>

#include "softhalf/layout.h"
#include "spec/formats.h"
#include "spec/random.h"
#include "spec/sums.h"

namespace reference {

inline float Get(softhalf_dtype dtype, const void* array, size_t i) {
  if (dtype == SOFTHALF_BOOL) return static_cast<const uint8_t*>(array)[i];
  if (dtype == SOFTHALF_FP32) return static_cast<const float*>(array)[i];
  const uint16_t bits = static_cast<const uint16_t*>(array)[i];
  return dtype == SOFTHALF_BF16 ? spec_widen_bf16(bits) : spec_widen_fp16(bits);
}

inline void Put(softhalf_dtype dtype, void* array, size_t i, float x) {
  if (dtype == SOFTHALF_FP32) {
    static_cast<float*>(array)[i] = x;
  } else {
    static_cast<uint16_t*>(array)[i] =
        static_cast<uint16_t>(dtype == SOFTHALF_BF16 ? spec_narrow_bf16(x) : spec_narrow_fp16(x));
  }
}

// One term of a sum of products. A product that is to be fused has at most 24 bits, so unless it is
// near an end of the range, it is exact, and the C library's fmaf, which can be slow, adds nothing.
inline float AddTerm(bool fused, float sum, float a, float b) {
  const float product = a * b, size = fabsf(product);
  const bool is_exact = size > 0x1p-100f && size < 0x1p100f;
  return fused && !is_exact ? fmaf(a, b, sum) : sum + product;
}

inline float Stochastic(softhalf_dtype dtype, float x, spec_u32 random) {
  if (dtype == SOFTHALF_FP32) return x;
  return dtype == SOFTHALF_BF16 ? spec_stochastic_bf16(x, random) : spec_stochastic_fp16(x, random);
}

inline float Flushed(softhalf_flags flags, float x) {
  return (flags & SOFTHALF_FLUSH_TINY) != 0 ? spec_flush_below(x, SPEC_TINY_RESULT) : x;
}

// A dimension of size 1 serves every index.
inline size_t Index(const softhalf_layout& layout, size_t matrix, size_t row, size_t col) {
  return (layout.batch == 1 ? 0 : matrix * layout.batch_stride) +
         (layout.rows == 1 ? 0 : row * layout.row_stride) +
         (layout.cols == 1 ? 0 : col * layout.col_stride);
}

inline float Get(const softhalf_layout& layout, const void* data, size_t matrix, size_t row,
                 size_t col) {
  return Get(layout.dtype, data, Index(layout, matrix, row, col));
}

inline void Put(const softhalf_layout& layout, void* data, size_t matrix, size_t row, size_t col,
                float x) {
  Put(layout.dtype, data, Index(layout, matrix, row, col), x);
}

inline int64_t GetIndex(softhalf_dtype dtype, const void* array, size_t i) {
  if (dtype == SOFTHALF_INT32) return static_cast<const int32_t*>(array)[i];
  return static_cast<const int64_t*>(array)[i];
}

template <class Body>
void ForEachRow(const softhalf_layout& layout, const Body& body) {
  for (size_t matrix = 0; matrix < layout.batch; ++matrix) {
    for (size_t row = 0; row < layout.rows; ++row) body(matrix, row);
  }
}

template <class Term>
float RowSum(size_t count, const Term& term) {
  spec_sum sums[SPEC_ROW_LANES] = {};
  for (size_t i = 0; i < count; ++i) {
    sums[i % SPEC_ROW_LANES] = spec_sum_add(sums[i % SPEC_ROW_LANES], term(i));
  }
  return spec_sum_finish(sums, SPEC_ROW_LANES);
}

// Rows are counted through the whole batch.
struct Rows {
  size_t count() const { return layout.batch * layout.rows; }
  float operator()(size_t row, size_t col) const {
    return Get(layout, data, row / layout.rows, row % layout.rows, col);
  }
  bool present() const { return layout.dtype != SOFTHALF_NONE; }

  const softhalf_layout& layout;
  const void* data;
};

inline void Write(const softhalf_layout& layout, void* data, softhalf_flags flags, size_t row,
                  size_t col, float x) {
  Put(layout, data, row / layout.rows, row % layout.rows, col, Flushed(flags, x));
}

inline void WriteSum(const softhalf_layout& layout, void* data, softhalf_flags flags, size_t row,
                     size_t col, float sum) {
  if ((flags & SOFTHALF_ACCUMULATE) != 0) sum = Rows{layout, data}(row, col) + sum;
  Write(layout, data, flags, row, col, sum);
}

template <class Body>
void ForEachElement(const softhalf_layout& layout, const Body& body) {
  for (size_t row = 0; row < layout.batch * layout.rows; ++row) {
    for (size_t col = 0; col < layout.cols; ++col) body(row, col);
  }
}

template <class Term>
float ColumnSum(size_t count, const Term& term) {
  spec_sum sum = {};
  for (size_t i = 0; i < count; ++i) sum = spec_sum_add(sum, term(i));
  return spec_sum_result(sum);
}

template <class Args>
spec_u32 RandomWord(const Args& args, size_t i) {
  const uint64_t index = args.first_index + i;
  return spec_random_word(spec_random_key(args.seed, args.step, args.tensor, index),
                          static_cast<spec_u32>(index));
}

inline spec_u32 Magnitude(float x) { return spec_bits(x) & SPEC_MAGNITUDE; }

}  // namespace reference

#endif  // SOFTHALF_TESTS_REFERENCE_ELEMENTS_H_
