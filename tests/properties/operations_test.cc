// What holds for every operation, from its one description.
#include <fstream>
#include <set>

#include "support/trials.h"

namespace test::operations_test {

// At each level, with any layout, context and workspace, in place too, and beside unreadable pages.
TEST(EachOperation, HasTheBitsOfItsReference) {
  for (const calls::Operation& operation : calls::Operations()) {
    calls::Settings settings;
    for (const std::string& level : LevelsFor(operation.file)) {
      if (UseLevel(level)) settings.levels.push_back(softhalf_level());
    }
    int trials = 0, compared = 0;
    Property(operation.trials, [&](Random& random) {
      settings.large = random.OneIn(40);
      settings.thorough = !settings.large;
      const calls::Outcome outcome = Try(operation, settings, random);
      ASSERT_TRUE(Passed(outcome));
      ++trials;
      compared += outcome.compared ? 1 : 0;
    });
    EXPECT_GE(compared, trials / 3) << operation.name;
  }
  softhalf_cap_level(nullptr);
}

TEST(EachOperationsRules, RefuseAMistakeByNameAndWriteNothing) {
  for (const calls::Operation& operation : calls::Operations()) {
    int trials = 0, refused = 0;
    Property(150, [&](Random& random) {
      calls::Settings settings;
      settings.mistake = true;
      const calls::Outcome outcome = Try(operation, settings, random);
      ASSERT_TRUE(Passed(outcome));
      ++trials;
      refused += outcome.status.code != SOFTHALF_OK ? 1 : 0;
    });
    EXPECT_GE(refused, trials / 3) << operation.name;
  }
}

// An operation is a function that takes a context. Other tests hold abi.txt to the exports.
TEST(EachExportedOperation, IsDescribedForEachDeviceThatHasIt) {
  std::set<std::string> functions, on_cpu, exported, described;
  std::ifstream abi(SOFTHALF_ABI_LIST);
  for (std::string line; std::getline(abi, line);) {
    const size_t open = line.find('('),
                 start = line.rfind(" softhalf_", open) + strlen(" softhalf_");
    if (line.rfind("export ", 0) != 0) continue;
    const std::string name = line.substr(start, open - start);
    functions.insert(name);
    if (line.find("const softhalf_context", open) != std::string::npos) on_cpu.insert(name);
  }
  for (const std::string& name : on_cpu)
    exported.insert(functions.count("gpu_" + name) != 0 ? name + " on GPUs too" : name);
  for (const calls::Operation& operation : calls::Operations())
    described.insert(operation.name + std::string(operation.has_gpu ? " on GPUs too" : ""));
  EXPECT_EQ(described, exported);
}

}  // namespace test::operations_test
