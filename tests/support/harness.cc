#include "support/harness.h"

namespace test {

testing::AssertionResult Ok(softhalf_status status) {
  if (status.code == SOFTHALF_OK) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status.code << ", " << status.message;
}

testing::AssertionResult Refused(softhalf_status status, softhalf_code code,
                                 std::string_view start) {
  if (status.code == code && std::string_view(status.message).substr(0, start.size()) == start)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status.code << ", " << status.message;
}

bool UseLevel(const std::string& level) {
  return Ok(softhalf_cap_level(level.c_str())) && softhalf_level() != nullptr &&
         softhalf_level() == level;
}

bool AddAtEachLevel(const char* suite, const char* name, const char* file, int line,
                    void (*body)()) {
  struct AtLevel : testing::Test {
    void TestBody() override {
      if (!UseLevel(level)) GTEST_SKIP() << "this CPU cannot run " << level;
      body();
    }
    void TearDown() override { softhalf_cap_level(nullptr); }

    std::string level;
    void (*body)() = nullptr;
  };
  for (const std::string& level : LevelsFor(file)) {
    const auto make = [=] {
      auto* const test = new AtLevel;
      test->level = level;
      test->body = body;
      return test;
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
    testing::RegisterTest(suite, (name + ("/" + level)).c_str(), nullptr, nullptr, file, line,
                          make);
  }
  return true;
}

bool Builds(const std::string& level, const std::string& file) {
  const size_t end = file.rfind('/'), start = file.rfind('/', end - 1) + 1;
  const bool is_of_a_family = file.substr(0, start).rfind("/tests/ops/") + 11 == start;
  const std::string family = is_of_a_family ? file.substr(start, end - start) + " " : "";
  return std::string(SOFTHALF_BUILT_FAMILIES).find(" " + level + "/" + family) != std::string::npos;
}

std::vector<std::string> LevelsFor(const std::string& file) {
  std::vector<std::string> levels;
  for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i) {
    if (Builds(softhalf_level_name(i), file)) levels.emplace_back(softhalf_level_name(i));
  }
  return levels;
}

}  // namespace test
