// The pool runs tasks at once, wakes from sleep, and gives the golden digests. This needs neither
// GoogleTest nor POSIX, so it runs on every system that has the pool.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "softhalf/pool.h"
#include "verdict.h"

namespace {

constexpr size_t kThreads = 3, kCallers = 2;

void Require(bool condition, const char* fault) {
  if (condition) return;
  std::printf("FAILED: %s\n", fault);
  std::exit(1);
}

class Pool {
 public:
  explicit Pool(size_t threads) {
    Require(softhalf_pool_create(threads, &pool_).code == SOFTHALF_OK, "no pool was created");
    Require(softhalf_pool_attach(pool_, &context_).code == SOFTHALF_OK, "no pool was attached");
  }
  ~Pool() { softhalf_pool_destroy(pool_); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  const softhalf_context& context() const { return context_; }
  void RunOnEachThread(softhalf_task task, void* job) const {
    context_.parallel_for(pool_, context_.threads, task, job);
  }

 private:
  softhalf_pool* pool_ = nullptr;
  softhalf_context context_ = softhalf_context_defaults();
};

// A task that ends only when all of them have started.
void Meet(void* job, size_t /*index*/) {
  auto& arrived = *static_cast<std::atomic<size_t>*>(job);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
  for (++arrived; arrived < kThreads; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
    Require(std::chrono::steady_clock::now() < deadline, "the tasks do not run at once");
}

struct Caller {
  softhalf_context context;
  check::Tally tally;
  alignas(64) char memory[1 << 20];
  char workspace[1 << 20];
} callers[kCallers];

void RunAllCases(void* /*job*/, size_t index) {
  Caller& caller = callers[index];
  caller.context.workspace = caller.workspace;
  caller.context.workspace_bytes = sizeof caller.workspace;
  for (const check::Case* list : check::kCaseLists) {
    for (const check::Case* one = list; one->name != nullptr; ++one) {
      check::Trial trial(&caller.context, &caller.context, caller.memory, sizeof caller.memory);
      one->run(trial);
      const char* fault = trial.skipped() ? "too little memory" : check::Fault(*one, trial);
      if (fault != nullptr) std::printf("  FAILED %s: %s\n", one->name, fault);
      ++(fault != nullptr ? caller.tally.failed : caller.tally.passed);
    }
  }
}

}  // namespace

int main() {
  const Pool shared(kThreads);
  for (const int idle_milliseconds : {0, 0, 500}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(idle_milliseconds));
    std::atomic<size_t> arrived{0};
    shared.RunOnEachThread(Meet, &arrived);
    Require(arrived == kThreads, "a task ran twice");
  }
  for (Caller& caller : callers) caller.context = shared.context();
  Pool(kCallers).RunOnEachThread(RunAllCases, nullptr);
  int status = 0;
  for (const Caller& caller : callers) status |= caller.tally.Report();
  return status;
}
