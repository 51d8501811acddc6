// Seeded choices for property tests.
#ifndef SOFTHALF_TESTS_SUPPORT_RANDOM_H_
#define SOFTHALF_TESTS_SUPPORT_RANDOM_H_

#include <cmath>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <random>

#include "softhalf/layout.h"

namespace test {

// Uses no standard distribution, so that a seed means the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits();
  // Both ends included.
  size_t Between(size_t low, size_t high);
  bool OneIn(size_t odds);
  double Uniform(double low, double high);
  // Of either sign, with a magnitude from 2^low to 2^(high + 1).
  double Spread(int low, int high);
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, choices.size() - 1)];
  }
  softhalf_dtype Half() { return OneIn(2) ? SOFTHALF_BF16 : SOFTHALF_FP16; }
  softhalf_dtype Dtype() { return OneIn(4) ? SOFTHALF_FP32 : Half(); }
  softhalf_flags MaybeFlag(softhalf_flags flag) { return OneIn(3) ? flag : 0; }

 private:
  std::mt19937_64 engine_;
};

// Runs `trials` trials, with consecutive seeds, until one fails. Prints the first seed, and that of
// a failure. The environment variable SOFTHALF_SEED sets the first seed, and SOFTHALF_TRIALS scales
// the number of trials, in percent.
void Property(int trials, const std::function<void(Random&)>& trial);

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_RANDOM_H_
