#include "verdict.h"

#include <stdio.h>

namespace check {
namespace {

struct Golden {
  const char* name;
  uint64_t digest;
};

constexpr Golden kGolden[] = {
#include "digests.inc"
};

}  // namespace

const char* Fault(const Case& one, const Trial& trial) {
  if (trial.error() != nullptr) return trial.error();
  const size_t length = strlen(one.name);
  for (const Golden& golden : kGolden) {
    if (golden.digest == trial.digest() && strncmp(golden.name, one.name, length) == 0 &&
        strcmp(golden.name + length, SuffixOf(trial.range())) == 0)
      return nullptr;
  }
  return "wrong digest";
}

int Tally::Report() const {
  printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
  return failed == 0 && passed > 0 ? 0 : 1;
}

}  // namespace check
