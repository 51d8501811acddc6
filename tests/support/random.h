// Seeded choices for property tests.
#ifndef SOFTHALF_TESTS_SUPPORT_RANDOM_H_
#define SOFTHALF_TESTS_SUPPORT_RANDOM_H_

#include <cmath>
#include <functional>

#include "harness/choices.h"
#include "softhalf/layout.h"

namespace test {

// Uses no standard distribution, so that a seed means the same with every standard library.
class Random : public calls::Choices {
 public:
  using Choices::Choices;

  double Uniform(double low, double high);
  // Of either sign, with a magnitude from 2^low to 2^(high + 1).
  double Spread(int low, int high);
  softhalf_dtype Half() { return OneIn(2) ? SOFTHALF_BF16 : SOFTHALF_FP16; }
  softhalf_dtype Dtype() { return OneIn(4) ? SOFTHALF_FP32 : Half(); }
  softhalf_flags MaybeFlag(softhalf_flags flag) { return OneIn(3) ? flag : 0; }
};

// Runs `trials` trials, with consecutive seeds, until one fails. Prints the first seed, and that of
// a failure. The environment variable SOFTHALF_SEED sets the first seed, and SOFTHALF_TRIALS scales
// the number of trials, in percent.
void Property(int trials, const std::function<void(Random&)>& trial);

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_RANDOM_H_
