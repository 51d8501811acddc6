#include "filter_transpose.h"

#include <cstring>

namespace softhalf::python {
namespace {

constexpr size_t kSide = 8, kCacheLine = 64;
using Line = uint16_t __attribute__((vector_size(kSide * sizeof(uint16_t))));

#ifdef __clang__
#define SOFTHALF_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SOFTHALF_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Line{__VA_ARGS__})
#endif

// Interleaving the upper half of the lines with the lower half, three times, transposes them.
void TransposeSquare(const uint16_t* from, size_t from_stride, uint16_t* to, size_t to_stride) {
  Line lines[kSide], mixed[kSide];
  for (size_t i = 0; i < kSide; ++i) std::memcpy(&lines[i], from + i * from_stride, sizeof(Line));
  for (int round = 0; round < 3; ++round) {
    for (size_t i = 0; i < kSide / 2; ++i) {
      const Line a = lines[i], b = lines[i + kSide / 2];
      mixed[2 * i] = SOFTHALF_SHUFFLE(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
      mixed[2 * i + 1] = SOFTHALF_SHUFFLE(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    }
    for (size_t i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
  for (size_t i = 0; i < kSide; ++i) std::memcpy(to + i * to_stride, &lines[i], sizeof(Line));
}

}  // namespace

void TransposeFilters(const uint16_t* from, size_t count, size_t rows, size_t cols, uint16_t* to) {
  const size_t square_rows = rows / kSide * kSide, square_cols = cols / kSide * kSide;
  for (; count > 0; --count, from += rows * cols, to += rows * cols) {
    // The squares read in an order that the CPU does not foresee.
    for (size_t at = 0; count > 1 && at < rows * cols; at += kCacheLine / sizeof *from) {
      __builtin_prefetch(from + rows * cols + at);
    }
    for (size_t i = 0; i < square_rows; i += kSide) {
      for (size_t j = 0; j < square_cols; j += kSide) {
        TransposeSquare(from + i * cols + j, cols, to + j * rows + i, rows);
      }
    }
    for (size_t i = square_rows; i < rows; ++i) {
      for (size_t j = 0; j < cols; ++j) to[j * rows + i] = from[i * cols + j];
    }
    for (size_t j = square_cols; j < cols; ++j) {
      for (size_t i = 0; i < square_rows; ++i) to[j * rows + i] = from[i * cols + j];
    }
  }
}

}  // namespace softhalf::python
