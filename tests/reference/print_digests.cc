// Prints tools/check/digests.inc, by running the cases of softhalf-check on the reference loops.
#include <cinttypes>
#include <cstdio>

#include "trial.h"

int main() {
  alignas(64) static char memory[1 << 20];
  std::printf("// From the reference loops, by softhalf-digests. One set serves every port.\n");
  for (const check::Case* list : check::kCaseLists) {
    for (const check::Case* one = list; one->name != nullptr; ++one) {
      for (const check::Range range : {check::Range::kOrdinary, check::Range::kWhole}) {
        check::Trial trial(nullptr, nullptr, memory, sizeof memory, range);
        one->run(trial);
        if (trial.skipped()) return 1;
        std::printf("{\"%s%s\", 0x%016" PRIX64 "},\n", one->name, SuffixOf(range), trial.digest());
        if (!trial.drew_floats()) break;
      }
    }
  }
  return 0;
}
