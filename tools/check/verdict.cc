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
  for (const Golden& golden : kGolden) {
    if (strcmp(golden.name, one.name) == 0 && golden.digest == trial.digest()) return nullptr;
  }
  return "wrong digest";
}

int Tally::Report() const {
  printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
  return failed == 0 && passed > 0 ? 0 : 1;
}

}  // namespace check
