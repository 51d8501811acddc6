#include "support/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace test {
namespace {

uint64_t FromEnvironment(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : fallback;
}

}  // namespace

double Random::Uniform(double low, double high) {
  return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
}

double Random::Spread(int low, int high) {
  const int exponent = low + static_cast<int>(Between(0, high - low));
  const double magnitude = std::ldexp(Uniform(1, 2), exponent);
  return OneIn(2) ? magnitude : -magnitude;
}

void Property(int trials, const std::function<void(Random&)>& trial) {
  const uint64_t first = FromEnvironment("SOFTHALF_SEED", 1);
  const uint64_t count =
      std::max<uint64_t>(1, trials * FromEnvironment("SOFTHALF_TRIALS", 100) / 100);
  std::cout << "seed " << first << ", " << count << " trials\n";
  for (uint64_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "replay with SOFTHALF_SEED=" << seed);
    Random random(seed);
    trial(random);
  }
}

}  // namespace test
