// The arbitrary calls of tests/harness/, for GoogleTest.
#ifndef SOFTHALF_TESTS_SUPPORT_TRIALS_H_
#define SOFTHALF_TESTS_SUPPORT_TRIALS_H_

#include "harness/calls.h"
#include "support/harness.h"

namespace test {

inline testing::AssertionResult Passed(const calls::Outcome& outcome) {
  if (outcome.fault == nullptr) return testing::AssertionSuccess();
  return testing::AssertionFailure() << outcome.fault;
}

inline softhalf_pool* PoolOf(const softhalf_context* context) {
  return static_cast<softhalf_pool*>(context->pool);
}

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_TRIALS_H_
