// The arbitrary calls of tests/harness/, for GoogleTest.
#ifndef SOFTHALF_TESTS_SUPPORT_TRIALS_H_
#define SOFTHALF_TESTS_SUPPORT_TRIALS_H_

#include "harness/calls.h"
#include "support/harness.h"

namespace test {

inline calls::Outcome Try(const calls::Operation& operation, const calls::Settings& settings,
                          Random& random) {
  calls::Choices choices(random.Bits());
  return calls::Try(operation, settings, choices);
}

// Those whose kernels this level builds, and does not inherit.
inline std::vector<calls::Operation> OperationsAt(const std::string& level) {
  std::vector<calls::Operation> built;
  for (const calls::Operation& operation : calls::Operations()) {
    if (Builds(level, operation.file)) built.push_back(operation);
  }
  return built;
}

inline testing::AssertionResult Passed(const calls::Outcome& outcome) {
  if (outcome.fault == nullptr) return testing::AssertionSuccess();
  return testing::AssertionFailure() << outcome.fault;
}

inline softhalf_pool* PoolOf(const softhalf_context* context) {
  return static_cast<softhalf_pool*>(context->pool);
}

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_TRIALS_H_
