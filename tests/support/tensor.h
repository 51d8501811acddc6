// Tensors for the tests of accuracy and special values. harness/ varies layouts and guards memory.
#ifndef SOFTHALF_TESTS_SUPPORT_TENSOR_H_
#define SOFTHALF_TESTS_SUPPORT_TENSOR_H_

#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "softhalf/layout.h"
#include "support/oracle.h"
#include "support/random.h"

namespace test {

struct Shape {
  size_t batch, rows, cols;
};

struct Position {
  size_t matrix, row, col;
};

std::ostream& operator<<(std::ostream& out, const Position& at);

// Dense. Values go in and out as doubles, through the oracle. The default is an absent operand.
class Tensor {
 public:
  // Of all-ones bytes, which are NaN in every format.
  explicit Tensor(const softhalf_layout& layout = {});
  // One row.
  Tensor(softhalf_dtype dtype, const std::vector<double>& values);
  static Tensor Filled(const softhalf_layout& layout, double value);
  static Tensor FromBits(softhalf_dtype dtype, const std::vector<uint32_t>& bits);

  const softhalf_layout& layout() const { return layout_; }
  softhalf_dtype dtype() const { return layout_.dtype; }
  size_t count() const { return layout_.batch * layout_.rows * layout_.cols; }
  void* data() const { return bytes_.empty() ? nullptr : bytes_.data(); }
  size_t bytes() const { return bytes_.size(); }

  // A dimension of size 1 serves every index.
  double At(const Position& at) const;
  void Set(const Position& at, double value);
  // In the first row.
  double operator[](size_t col) const { return At({0, 0, col}); }
  uint32_t Bits(size_t col) const { return BitsAt(Index({0, 0, col})); }

  void ForEach(const std::function<void(const Position&)>& visit) const;
  Tensor& Fill(const std::function<double()>& value);
  std::vector<double> Row(size_t matrix = 0, size_t row = 0) const;
  double Mean() const;

  // The same bits in every element, where any NaN equals any other.
  testing::AssertionResult SameAs(const Tensor& expected) const;

 private:
  size_t Index(const Position& at) const;
  uint32_t BitsAt(size_t index) const;
  void SetBits(size_t index, uint32_t bits);

  softhalf_layout layout_;
  mutable std::vector<uint8_t> bytes_;
};

inline softhalf_layout Flat(softhalf_dtype dtype, size_t count) {
  return softhalf_matrix(dtype, 1, count);
}

inline softhalf_layout Dense(softhalf_dtype dtype, const Shape& shape) {
  return softhalf_matrices(dtype, shape.batch, shape.rows, shape.cols);
}

// Whether `actual` is within `bound` of `exact`. Fails on NaN.
testing::AssertionResult Near(double actual, double exact, double bound);

// The same for a result that was then rounded to `dtype`, and so may also have overflowed.
testing::AssertionResult NearRounded(softhalf_dtype dtype, double actual, double exact,
                                     double bound);

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_TENSOR_H_
