// softhalf-check: does this machine give the bits that every other one gives, and how fast?
//
// Without a GPU port it needs no heap and no C++ runtime, and prints only what a small printf can.
#include <stdio.h>
#include <time.h>

#include "cpu_features.h"
#include "device.h"
#include "timings.h"
#include "verdict.h"

#ifndef SOFTHALF_CHECK_BYTES
#define SOFTHALF_CHECK_BYTES (1 << 20)
#endif

namespace check {
namespace {

alignas(64) char memory[SOFTHALF_CHECK_BYTES];
char workspace[SOFTHALF_CHECK_BYTES / 2 < 100000 ? 2000 : SOFTHALF_CHECK_BYTES];

softhalf_context WithWorkspace() {
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  return context;
}

// Once with no context, and once with a workspace and three tasks. Returns whether the range can
// make a difference.
bool RunCase(const Case& one, Range range, Tally& tally) {
  const softhalf_context serial = WithWorkspace();
  softhalf_context lent = serial;
  lent.threads = 3;
  lent.parallel_for = [](void* /*pool*/, size_t count, softhalf_task task, void* job) {
    while (count > 0) task(job, --count);
  };
  const softhalf_context* const contexts[] = {nullptr, &lent};
  bool drew_floats = false;
  for (const softhalf_context* context : contexts) {
    Trial trial(context, &serial, memory, sizeof memory, range);
    one.run(trial);
    drew_floats = trial.drew_floats();
    if (trial.skipped()) {
      printf("  skipped %s%s: too little memory\n", one.name, SuffixOf(range));
      ++tally.skipped;
      return false;
    }
    if (const char* fault = Fault(one, trial)) {
      printf("  FAILED %s%s, %s a context: %s\n", one.name, SuffixOf(range),
             context != nullptr ? "with" : "without", fault);
      ++tally.failed;
      return drew_floats;
    }
  }
  ++tally.passed;
  return drew_floats;
}

void RunEachLevel(Tally& tally) {
  for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i) {
    const char* name = softhalf_level_name(i);
    const bool runs = UseLevel(name);
    printf(runs ? "checking %s\n" : "this CPU cannot run %s\n", name);
    fflush(stdout);
    for (const Case* list : kCaseLists) {
      for (const Case* one = list; runs && one->name != nullptr; ++one) {
        if (RunCase(*one, Range::kOrdinary, tally)) RunCase(*one, Range::kWhole, tally);
      }
    }
  }
  softhalf_cap_level(nullptr);
}

void PrintCpuTimings() {
  if (clock() == static_cast<clock_t>(-1)) return;
  const softhalf_context context = WithWorkspace();
  Trial trial(&context, &context, memory, sizeof memory);
  // Microcontrollers get a size that takes them less than a second.
  const bool is_small = strcmp(softhalf_port(), "cortex-m") == 0 || sizeof memory < (1 << 20);
  const Stopwatch stopwatch = {
      nullptr, [](void* /*state*/) { return static_cast<double>(clock()) / CLOCKS_PER_SEC; }};
  PrintTimings(trial, is_small ? 32 : 256, "one thread", stopwatch);
  PrintLevelTimings(trial, is_small ? 32 : 256, stopwatch);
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
  if (timed) PrintCpuTimings();
  return tally.Report();
}

}  // namespace
}  // namespace check

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && strcmp(argv[1], "--no-timing") != 0)) {
#if SOFTHALF_CHECK_DEVICES
    return check::CheckDevice(argc, argv);
#else
    fputs("usage: softhalf-check [--no-timing]\nThis build has no GPU port.\n", stderr);
    return 2;
#endif
  }
  return check::Run(argc < 2);
}
