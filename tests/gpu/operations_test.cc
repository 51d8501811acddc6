// Every operation that GPUs have, from its one description, on devices with any limits.
//
// If SOFTHALF_INITIALS is set, just those whose names start with one of its letters.
#include <cstdlib>

#include "gpu/harness.h"
#include "support/trials.h"

namespace test {
namespace {

template <class Choose>
void TryEach(int trials, const Choose& choose) {
  const char* initials = std::getenv("SOFTHALF_INITIALS");
  for (const calls::Operation& operation : calls::Operations()) {
    if (!operation.has_gpu) continue;
    if (initials != nullptr && strchr(initials, operation.name[0]) == nullptr) continue;
    SCOPED_TRACE(operation.name);
    Property(trials, [&](Random& random) {
      calls::Settings settings = OnAnyGpu(random);
      choose(settings, random);
      ASSERT_TRUE(Passed(Try(operation, settings, random))) << softhalf_gpu_log(settings.gpu);
    });
  }
}

// Or, where an index is spoiled, is refused and writes nothing.
TEST(EachOperation, HasTheBitsOfItsReference) {
  TryEach(100, [](calls::Settings& settings, Random& random) { settings.spoil = random.OneIn(4); });
}

TEST(EachOperation, IgnoresTheCallersFloatingPointMode) {
  TryEach(5, [](calls::Settings& settings, Random& /*random*/) { settings.hostile = true; });
}

TEST(EachOperation, RefusesAMistakeByNameAndWritesNothing) {
  TryEach(30, [](calls::Settings& settings, Random& /*random*/) { settings.mistake = true; });
}

}  // namespace
}  // namespace test
