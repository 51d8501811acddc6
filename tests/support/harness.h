// Runs tests at each instruction level, and with any threads and workspace.
#ifndef SOFTHALF_TESTS_SUPPORT_HARNESS_H_
#define SOFTHALF_TESTS_SUPPORT_HARNESS_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "softhalf/softhalf.h"
#include "support/tensor.h"

namespace test {

constexpr softhalf_dtype kHalves[] = {SOFTHALF_BF16, SOFTHALF_FP16};
constexpr softhalf_dtype kFloats[] = {SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32};

testing::AssertionResult Ok(softhalf_status status);

// Skips, visibly, a level that this CPU cannot run.
class AtEachLevel : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;
};

// Whether a level builds kernels of its own for the family in whose folder `file` lies, or for a
// file outside tests/ops/, for any family.
bool Builds(const std::string& level, const std::string& file);
std::vector<std::string> LevelsFor(const std::string& file);

#define SOFTHALF_SUITE_AT_EACH_LEVEL(Suite)                                         \
  using Suite = ::test::AtEachLevel;                                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::test::LevelsFor(__FILE__)), \
                           [](const auto& level) { return level.param; })

// No context at all, or one with up to 7 threads and a guarded workspace of any size and alignment.
// Its tasks run backwards on the calling thread.
class AnyContext {
 public:
  explicit AnyContext(Random& random);

  size_t threads() const { return context_.threads; }
  // Exactly `bytes`, in place of the random size.
  void SetWorkspace(size_t bytes, Guard guard);
  operator const softhalf_context*() const { return absent_ ? nullptr : &context_; }

 private:
  bool absent_;
  Buffer workspace_;
  softhalf_context context_ = softhalf_context_defaults();
};

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_HARNESS_H_
