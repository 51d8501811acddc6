// The library calls each kernel of the level `own`, but not in the families that it inherits.
#include "entries.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "trial.h"

namespace {

alignas(64) char memory[1 << 20];
char workspace[1 << 20];

int EntriesAfter(const check::Case* list) {
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  for (const check::Case* one = list; one->name != nullptr; ++one) {
    check::Trial trial(&context, &context, memory, sizeof memory);
    one->run(trial);
  }
  return static_cast<int>(
      std::count(softhalf::has_run, softhalf::has_run + softhalf::kEntryCount, true));
}

// Whether `add`, which the level does not rebuild, still takes the level's codec.
bool AddUsesOwnCodec() {
  uint16_t x = 0;
  const softhalf_layout one = softhalf_matrix(SOFTHALF_FP16, 1, 1);
  const softhalf_binary_args args = softhalf_binary_defaults(one, one);
  return softhalf_add(nullptr, &args, &x, &x, &x).code == SOFTHALF_OK &&
         softhalf::has_run[softhalf::kWidenFp16];
}

}  // namespace

int main() {
  const bool inherits = std::strcmp(softhalf_level_name(0), "own") != 0;
  if (AddUsesOwnCodec() == inherits) {
    std::puts("add ran at the wrong level");
    return 1;
  }
  int entries = 0;
  for (const check::Case* list : check::kCaseLists) entries = EntriesAfter(list);
  std::printf("%d of %d entries ran\n", entries, softhalf::kEntryCount);
  return entries == softhalf::kEntryCount ? 0 : 1;
}
