// softhalf-check: does this machine give the bits that every other one gives, and how fast?
//
// It needs no heap and no C++ runtime, and prints only what a small printf can.
#include <stdio.h>

#include "trial.h"

#ifndef SOFTHALF_CHECK_BYTES
#define SOFTHALF_CHECK_BYTES (1 << 20)
#endif

namespace check {
namespace {

struct Golden {
  const char* name;
  uint64_t digest;
};

constexpr Golden kGolden[] = {
#include "digests.inc"
};

alignas(64) char memory[SOFTHALF_CHECK_BYTES];
char workspace[SOFTHALF_CHECK_BYTES / 2 < 100000 ? 2000 : SOFTHALF_CHECK_BYTES];

struct Tally {
  int passed, failed, skipped;
};

bool IsGolden(const char* name, uint64_t digest) {
  for (const Golden& golden : kGolden) {
    if (strcmp(golden.name, name) == 0) return golden.digest == digest;
  }
  return false;
}

softhalf_context WithWorkspace() {
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  return context;
}

// Once with no context, and once with a workspace and three tasks.
void RunCase(const Case& one, Tally& tally) {
  const softhalf_context serial = WithWorkspace();
  softhalf_context lent = serial;
  lent.threads = 3;
  lent.parallel_for = [](void* /*pool*/, size_t count, softhalf_task task, void* job) {
    while (count > 0) task(job, --count);
  };
  const softhalf_context* const contexts[] = {nullptr, &lent};
  for (const softhalf_context* context : contexts) {
    Trial trial(context, &serial, memory, sizeof memory);
    one.run(trial);
    if (trial.skipped()) {
      printf("  skipped %s: too little memory\n", one.name);
      ++tally.skipped;
      return;
    }
    if (trial.error() != nullptr || !IsGolden(one.name, trial.digest())) {
      printf("  FAILED %s, %s a context: %s\n", one.name, context != nullptr ? "with" : "without",
             trial.error() != nullptr ? trial.error() : "wrong digest");
      ++tally.failed;
      return;
    }
  }
  ++tally.passed;
}

void RunEachLevel(Tally& tally) {
  for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i) {
    const char* name = softhalf_level_name(i);
    softhalf_cap_level(name);
    const bool runs = softhalf_level() != nullptr && strcmp(softhalf_level(), name) == 0;
    printf(runs ? "checking %s\n" : "this CPU cannot run %s\n", name);
    fflush(stdout);
    for (const Case* list : kCaseLists) {
      for (const Case* one = list; runs && one->name != nullptr; ++one) RunCase(*one, tally);
    }
  }
  softhalf_cap_level(nullptr);
}

int Run(bool timed) {
  const char* level = softhalf_level();
  printf("softhalf %s, port %s, level %s\n", softhalf_version(), softhalf_port(),
         level != nullptr ? level : "none");
  PrintCpuFeatures();
  if (level == nullptr) {
    const softhalf_convert_args nothing =
        softhalf_convert_defaults(SOFTHALF_BF16, SOFTHALF_FP32, 0);
    const softhalf_status status = softhalf_convert(nullptr, &nothing, nullptr, nullptr);
    printf("status %d, %s\n", static_cast<int>(status.code), status.message);
    return 1;
  }
  Tally tally = {};
  RunEachLevel(tally);
  if (timed) {
    const softhalf_context context = WithWorkspace();
    PrintTimings(&context, memory, sizeof memory);
  }
  printf("%d passed, %d failed, %d skipped\n", tally.passed, tally.failed, tally.skipped);
  return tally.failed == 0 && tally.passed > 0 ? 0 : 1;
}

}  // namespace
}  // namespace check

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && strcmp(argv[1], "--no-timing") != 0)) {
    fputs("usage: softhalf-check [--no-timing]\n", stderr);
    return 2;
  }
  return check::Run(argc < 2);
}
