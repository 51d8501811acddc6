// Inputs and the exact function for the tests of softmax and its relatives.
#ifndef SOFTHALF_TESTS_SUPPORT_LOGITS_H_
#define SOFTHALF_TESTS_SUPPORT_LOGITS_H_

#include <algorithm>

#include "support/tensor.h"

namespace test {

// Uniform within `spread` of `centre`.
inline Tensor RandomTensor(Random& random, const Shape& shape, double spread, double centre = 0) {
  return Tensor(Dense(random.Dtype(), shape)).Fill([&] {
    return centre + random.Uniform(-spread, spread);
  });
}

inline Tensor RandomLogits(Random& random, const Shape& shape) {
  const double spread = random.Pick({0.01, 1.0, 8.0, 30.0, 100.0});
  return RandomTensor(random, shape, spread, random.Pick({0.0, 0.0, -1000.0, 300.0}));
}

// Absent, boolean or additive, and often broadcast.
inline Tensor RandomMask(Random& random, Shape shape) {
  if (random.OneIn(3)) return Tensor();
  if (random.OneIn(2)) shape.batch = 1;
  if (random.OneIn(2)) shape.rows = 1;
  const bool is_boolean = random.OneIn(2);
  return Tensor(Dense(is_boolean ? SOFTHALF_BOOL : random.Dtype(), shape)).Fill([&] {
    if (random.OneIn(4)) return is_boolean ? 0 : -oracle::kInf;
    return is_boolean ? random.Pick({1.0, 128.0, 255.0}) : random.Uniform(-3, 3);
  });
}

inline std::vector<double> ExactLogSoftmax(std::vector<double> z) {
  const auto peak = std::max_element(z.begin(), z.end());
  const double largest = *peak;
  double rest = 0;
  for (const double& logit : z) rest += &logit == &*peak ? 0 : std::exp(logit - largest);
  const double log_sum = std::log1p(rest);
  for (double& logit : z) logit = (logit - largest) - log_sum;
  return z;
}

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_LOGITS_H_
