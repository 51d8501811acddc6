// libFuzzer target: one call of the C API, as tests/harness/ makes and judges it.
#include <cstdio>
#include <cstdlib>

#include "fuzz/loss_scale.h"
#include "harness/calls.h"
#include "support/hostile_fp_mode.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t count, size_t capacity);

namespace {

struct Tally {
  size_t calls, refused, compared;
};
Tally tallies[256];  // for each operation

// A fuzzer whose calls are nearly all refused, or all accepted, tests little.
void Report() {
  bool is_balanced = true;
  std::fprintf(stderr, "%-22s %9s %8s %9s\n", "operation", "calls", "refused", "compared");
  for (size_t i = 0; i < calls::Operations().size(); ++i) {
    const auto [calls, refused, compared] = tallies[i];
    if (calls == 0) continue;
    std::fprintf(stderr, "%-22s %9zu %7zu%% %8zu%%\n", calls::Operations()[i].name, calls,
                 100 * refused / calls, 100 * compared / calls);
    is_balanced &= calls < 100 || (refused > 0 && compared > calls / 5);
  }
  if (is_balanced) return;
  std::fprintf(stderr, "an operation was never refused, or seldom compared with the reference\n");
  std::_Exit(1);
}

softhalf_pool* NewHostilePool() {
  const test::HostileFpMode inherited;
  softhalf_pool* pool = nullptr;
  if (softhalf_pool_create(3, &pool).code != SOFTHALF_OK) std::abort();
  return pool;
}

const char* AnyLevel(calls::Choices& choices) {
  size_t count = 1;
  while (softhalf_level_name(count) != nullptr) ++count;
  return softhalf_level_name(choices.Below(count));
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) { return std::atexit(Report); }

// Left to itself, libFuzzer dwells on the few operations that it met first.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t count, size_t capacity,
                                          unsigned seed) {
  calls::Choices random(seed);
  if (random.OneIn(2)) return LLVMFuzzerMutate(bytes, count, capacity);
  for (size_t i = 0; i < capacity; ++i) bytes[i] = static_cast<uint8_t>(random.Bits());
  return capacity;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  static softhalf_pool* const pool = NewHostilePool();
  calls::Choices choices(bytes, count);
  const size_t index = choices.Below(calls::Operations().size());
  softhalf_cap_level(AnyLevel(choices));
  calls::Settings settings;
  settings.spoil = choices.OneIn(2);
  settings.hostile = choices.OneIn(2);
  settings.far = choices.OneIn(16);
  // A large call takes a hundred times as long. The hash keeps the corpus from filling with them.
  settings.large =
      choices.OneIn(2) && calls::Choices(choices.Bits() + count).OneIn(32) && !settings.far;
  settings.pool = choices.OneIn(4) ? pool : nullptr;

  const calls::Outcome outcome = calls::Try(calls::Operations()[index], settings, choices);
  if (outcome.fault != nullptr) std::abort();
  if (!fuzz::TryScalerUpdate(choices) || !fuzz::TryGradientScale(choices)) std::abort();
  ++tallies[index].calls;
  tallies[index].refused += outcome.status.code != SOFTHALF_OK ? 1 : 0;
  tallies[index].compared += outcome.compared ? 1 : 0;
  return 0;
}
