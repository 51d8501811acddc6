#include "support/harness.h"

namespace test {

testing::AssertionResult Ok(softhalf_status status) {
  if (status.code == SOFTHALF_OK) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status.code << ", " << status.message;
}

void AtEachLevel::SetUp() {
  ASSERT_TRUE(Ok(softhalf_cap_level(GetParam().c_str())));
  if (softhalf_level() == nullptr || softhalf_level() != GetParam()) {
    GTEST_SKIP() << "this CPU cannot run " << GetParam();
  }
}

void AtEachLevel::TearDown() { softhalf_cap_level(nullptr); }

std::vector<std::string> Levels() {
  std::vector<std::string> levels;
  while (const char* name = softhalf_level_name(levels.size())) levels.emplace_back(name);
  return levels;
}

AnyContext::AnyContext(Random& random) : absent_(random.OneIn(6)) {
  if (absent_) return;
  context_.threads = random.OneIn(2) ? 1 : random.Between(2, 7);
  context_.pool = &context_;
  context_.parallel_for = [](void* pool, size_t count, softhalf_task task, void* job) {
    EXPECT_LE(count, static_cast<softhalf_context*>(pool)->threads);
    while (count > 0) task(job, --count);
  };
  const auto most = random.Pick<size_t>({100, 50000, 200000, 1000000});
  const size_t bytes = random.Between(0, most * context_.threads);
  SetWorkspace(bytes, AnyGuard(random));
}

void AnyContext::SetWorkspace(size_t bytes, Guard guard) {
  workspace_ = Buffer(bytes, guard);
  context_.workspace = workspace_.data();
  context_.workspace_bytes = bytes;
}

}  // namespace test
