#include "core/call.h"

namespace softhalf {
namespace port {

// A port's own function of this name comes before the template, as both are in one namespace.
template <class Name>
static bool IsFaster(Name /*level*/) {  // NOLINT(misc-use-anonymous-namespace)
  return true;
}

}  // namespace port

namespace {

#define SOFTHALF_NAME_OF(level) #level,
constexpr const char* kLevelNames[] = {SOFTHALF_FOR_EACH_LEVEL(SOFTHALF_NAME_OF)};
constexpr size_t kLevels = SOFTHALF_LEVEL_COUNT;

// The best level with an index below `end`, or kLevels.
size_t BestLevelBelow(size_t end) {
  while (end > 0) {
    const char* const name = kLevelNames[--end];
    if (port::CanRun(name) && port::IsFaster(name)) return end;
  }
  return kLevels;
}

// Each holds a level plus one, or 0 for none yet. Threads that race to detect the level store the
// same value, so plain atomic loads and stores are enough, and every CPU has those.
size_t detected_level;
size_t capped_level;

}  // namespace

size_t CurrentLevel() {
  size_t level = __atomic_load_n(&capped_level, __ATOMIC_RELAXED);
  if (level == 0) level = __atomic_load_n(&detected_level, __ATOMIC_RELAXED);
  if (level == 0) {
    level = BestLevelBelow(kLevels) + 1;
    __atomic_store_n(&detected_level, level, __ATOMIC_RELAXED);
  }
  return level - 1;
}

}  // namespace softhalf

using namespace softhalf;

const char* softhalf_version(void) { return SOFTHALF_VERSION_TEXT; }

const char* softhalf_port(void) { return SOFTHALF_PORT_NAME; }

const char* softhalf_level(void) { return softhalf_level_name(CurrentLevel()); }

const char* softhalf_level_name(size_t index) {
  return index < kLevels ? kLevelNames[index] : nullptr;
}

softhalf_status softhalf_cap_level(const char* name) {
  size_t capped = 0;
  if (name != nullptr) {
    size_t index = 0;
    while (index < kLevels && strcmp(kLevelNames[index], name) != 0) ++index;
    SOFTHALF_REQUIRE(index < kLevels, SOFTHALF_BAD_VALUE, "name: is not a level of this build");
    capped = (port::CanRun(kLevelNames[index]) ? index : BestLevelBelow(index)) + 1;
  }
  __atomic_store_n(&capped_level, capped, __ATOMIC_RELAXED);
  return kOk;
}
