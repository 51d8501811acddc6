// Tensors for tests, in memory that faults when overrun.
#ifndef SOFTHALF_TESTS_SUPPORT_TENSOR_H_
#define SOFTHALF_TESTS_SUPPORT_TENSOR_H_

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <vector>

#include "softhalf/layout.h"
#include "support/oracle.h"
#include "support/random.h"

namespace test {

// A buffer lies between two unreadable pages, and touches one of them.
enum class Guard { kAfter, kBefore };

inline Guard AnyGuard(Random& random) { return random.OneIn(3) ? Guard::kBefore : Guard::kAfter; }

// Starts as all-ones bytes, which are NaN in every format.
class Buffer {
 public:
  explicit Buffer(size_t bytes = 0, Guard guard = Guard::kAfter);
  Buffer(const Buffer& other);
  Buffer(Buffer&&) = default;
  Buffer& operator=(const Buffer& other) { return *this = Buffer(other); }
  Buffer& operator=(Buffer&&) = default;
  ~Buffer() = default;

  // Null if empty.
  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  bool operator==(const Buffer& other) const;

 private:
  std::shared_ptr<void> mapping_;
  char* data_ = nullptr;
  size_t bytes_;
  Guard guard_;
};

struct Position {
  size_t matrix, row, col;
};

std::ostream& operator<<(std::ostream& out, const Position& at);

// Values go in and out as doubles, through the oracle. The default is an absent operand.
class Tensor {
 public:
  explicit Tensor(const softhalf_layout& layout = {}, Guard guard = Guard::kAfter);
  // One row.
  Tensor(softhalf_dtype dtype, const std::vector<double>& values);
  static Tensor Filled(const softhalf_layout& layout, double value);
  static Tensor FromBits(softhalf_dtype dtype, const std::vector<uint32_t>& bits);

  const softhalf_layout& layout() const { return layout_; }
  softhalf_dtype dtype() const { return layout_.dtype; }
  size_t count() const { return layout_.batch * layout_.rows * layout_.cols; }
  void* data() const { return buffer_.data(); }
  const Buffer& buffer() const { return buffer_; }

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

  // The same bits in every element, where any NaN equals any other, and in the gaps between them.
  testing::AssertionResult SameAs(const Tensor& expected) const;

 private:
  size_t Index(const Position& at) const;
  uint32_t BitsAt(size_t index) const;
  void SetBits(size_t index, uint32_t bits);

  softhalf_layout layout_;
  Buffer buffer_;
};

inline softhalf_layout Flat(softhalf_dtype dtype, size_t count) {
  return softhalf_matrix(dtype, 1, count);
}

// With gaps between rows and matrices, or matrices side by side, and nonsense in unused strides.
softhalf_layout RowMajor(Random& random, softhalf_dtype dtype, size_t batch, size_t rows,
                         size_t cols);
softhalf_layout EitherMajor(Random& random, softhalf_dtype dtype, size_t batch, size_t rows,
                            size_t cols);

// Whether `actual` is within `bound` of `exact`. Fails on NaN.
testing::AssertionResult Near(double actual, double exact, double bound);

// The same for a result that was then rounded to `dtype`, and so may also have overflowed.
testing::AssertionResult NearRounded(softhalf_dtype dtype, double actual, double exact,
                                     double bound);

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_TENSOR_H_
