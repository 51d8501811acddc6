// A thread of SOFTHALF_THREAD_STACK bytes is enough for every case of softhalf-check, which between
// them take every path of the kernels. It paints a larger stack, and sees how deep they wear it.
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include "trial.h"

namespace {

constexpr char kPaint = 0x5A;
alignas(4096) char stack[1 << 18];
alignas(64) char memory[1 << 20];
char workspace[1 << 20];

size_t Used() {
  return std::end(stack) - std::find_if(stack, std::end(stack), [](char c) { return c != kPaint; });
}

size_t most_used = 0;
const char* deepest = "";

// Tasks run inside the call, as those of a pool's own caller do.
void* RunCases(void* failed) {
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  context.threads = 3;
  context.parallel_for = [](void* /*pool*/, size_t count, softhalf_task task, void* job) {
    while (count > 0) task(job, --count);
  };
  for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i) {
    softhalf_cap_level(softhalf_level_name(i));
    for (const check::Case* list : check::kCaseLists) {
      for (const check::Case* one = list; one->name != nullptr; ++one) {
        for (const check::Range range : {check::Range::kOrdinary, check::Range::kWhole}) {
          check::Trial trial(&context, &context, memory, sizeof memory, range);
          one->run(trial);
          *static_cast<bool*>(failed) |= trial.skipped() || trial.error() != nullptr;
          if (Used() > most_used) deepest = one->name;
          most_used = Used();
        }
      }
    }
  }
  return nullptr;
}

}  // namespace

int main() {
  std::fill(stack, std::end(stack), kPaint);
  pthread_attr_t attributes;
  pthread_t thread;
  bool failed = false;
  if (pthread_attr_init(&attributes) != 0 ||
      pthread_attr_setstack(&attributes, stack, sizeof stack) != 0 ||
      pthread_create(&thread, &attributes, RunCases, &failed) != 0 ||
      pthread_join(thread, nullptr) != 0) {
    return 1;
  }
  std::printf("stack: %zu bytes in %s, limit %zu\n", most_used, deepest, SOFTHALF_THREAD_STACK);
  return !failed && most_used <= SOFTHALF_THREAD_STACK ? 0 : 1;
}
