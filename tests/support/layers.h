// What the tests of the transformer's layers share.
#ifndef SOFTHALF_TESTS_SUPPORT_LAYERS_H_
#define SOFTHALF_TESTS_SUPPORT_LAYERS_H_

#include "support/harness.h"
#include "support/logits.h"

namespace test {

using Vector = std::vector<double>;

// Makes the operands of one trial. Half the trials keep to one dtype, which has loops of its own.
class Operands {
 public:
  explicit Operands(Random& random, softhalf_dtype only = SOFTHALF_NONE)
      : random_(random), only_(only == SOFTHALF_NONE && random.OneIn(2) ? random.Dtype() : only) {}

  Tensor Blank(const Shape& shape) {
    return Tensor(Dense(only_ != SOFTHALF_NONE ? only_ : random_.Dtype(), shape));
  }

  Tensor Uniform(const Shape& shape, double spread = 2) {
    return Blank(shape).Fill([&] { return random_.Uniform(-spread, spread); });
  }

  // Or absent.
  Tensor Maybe(const Shape& shape) { return random_.OneIn(3) ? Tensor() : Uniform(shape); }

 private:
  Random& random_;
  softhalf_dtype only_;
};

inline float* Floats(const Tensor& tensor) { return static_cast<float*>(tensor.data()); }

// For a case that should meet both whole vectors and a tail.
inline Vector Repeated(const Vector& values, size_t times) {
  Vector row;
  while (times-- > 0) row.insert(row.end(), values.begin(), values.end());
  return row;
}

inline double Dot(const Vector& a, const Vector& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

// Expects `gradient` to be that of loss(x), by central differences.
inline void ExpectGradient(const Vector& gradient, const Vector& x,
                           const std::function<double(const Vector&)>& loss, double bound) {
  constexpr double kStep = 1e-6;
  ASSERT_EQ(gradient.size(), x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    Vector above = x, below = x;
    above[i] += kStep;
    below[i] -= kStep;
    ASSERT_TRUE(Near(gradient[i], (loss(above) - loss(below)) / (2 * kStep), bound)) << i;
  }
}

// All elements, row after row.
inline Vector Values(const Tensor& tensor) {
  Vector values;
  tensor.ForEach([&](const Position& at) { values.push_back(tensor.At(at)); });
  return values;
}

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_LAYERS_H_
