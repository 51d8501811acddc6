// The optional thread pool, on the system's threads alone so that it needs no C++ runtime.
#include "softhalf/pool.h"

#include <errno.h>
#include <stdlib.h>

#include <atomic>
#include <new>

#include "core/status.h"
#if defined(_WIN32)
#include "core/threads_win32.h"
#else
#include "core/threads_posix.h"
#endif

namespace os = softhalf::os;

namespace {

// An idle thread yields this often before it sleeps: a few hundred microseconds, which bridges the
// gaps between the calls of a model.
constexpr int kYieldsBeforeSleep = 1000;

// Lets threads wait for a condition on atomics: briefly awake, and then asleep.
class Signal {
 public:
  template <class Condition>
  void Await(const Condition& condition) {
    for (int i = 0; i < kYieldsBeforeSleep; ++i) {
      if (condition()) return;
      os::YieldCpu();
    }
    monitor_.Lock();
    ++sleepers_;
    while (!condition()) monitor_.Wait();
    --sleepers_;
    monitor_.Unlock();
  }

  // Call after changing the atomics. All accesses are sequentially consistent, so either this sees
  // the sleeper, or the sleeper sees the change.
  void Notify() {
    if (sleepers_ == 0) return;
    monitor_.Lock();
    monitor_.WakeAll();
    monitor_.Unlock();
  }

  void Destroy() { monitor_.Destroy(); }

 private:
  os::Monitor monitor_;
  std::atomic<unsigned> sleepers_{0};
};

}  // namespace

struct softhalf_pool {
  // A forked child has none of the threads, and may have inherited a mutex that is locked.
  bool IsInherited() const { return born_at_depth != os::ForkDepth(); }

  // A job cannot end while one of its tasks is claimed, so `task` and `job` hold still meanwhile.
  void RunUnclaimedTasks() {
    for (size_t left = unclaimed; left > 0;) {
      if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
      task(job, left - 1);
      if (--unfinished == 0) finished.Notify();
      left = unclaimed;
    }
  }

  void Work() {
    while (!stopping) {
      RunUnclaimedTasks();
      started.Await([this] { return unclaimed > 0 || stopping; });
    }
  }

  void Run(size_t count, softhalf_task new_task, void* new_job) {
    if (IsInherited() || busy.exchange(1) != 0) {
      for (size_t i = 0; i < count; ++i) new_task(new_job, i);
      return;
    }
    task = new_task;
    job = new_job;
    unfinished = count;
    unclaimed = count;
    started.Notify();
    RunUnclaimedTasks();
    finished.Await([this] { return unfinished == 0; });
    busy = 0;
  }

  unsigned born_at_depth = os::ForkDepth();
  size_t worker_count = 0;
  os::Thread* workers = nullptr;
  softhalf_task task = nullptr;
  void* job = nullptr;
  std::atomic<unsigned> busy{0};
  std::atomic<bool> stopping{false};
  std::atomic<size_t> unclaimed{0};
  std::atomic<size_t> unfinished{0};
  Signal started;
  Signal finished;
};

namespace {

void Work(void* pool) { static_cast<softhalf_pool*>(pool)->Work(); }

bool StartWorkers(softhalf_pool& pool, size_t count) {
  pool.workers = static_cast<os::Thread*>(calloc(count + 1, sizeof(os::Thread)));
  if (pool.workers == nullptr) return false;
  while (pool.worker_count < count && os::Start<Work>(pool.workers[pool.worker_count], &pool))
    ++pool.worker_count;
  return pool.worker_count == count;
}

softhalf_pool* NewPool(size_t threads) {
  void* memory = os::WatchForks() ? malloc(sizeof(softhalf_pool)) : nullptr;
  if (memory == nullptr) return nullptr;
  auto* pool = new (memory) softhalf_pool;
  if (StartWorkers(*pool, threads - 1)) return pool;
  softhalf_pool_destroy(pool);
  return nullptr;
}

}  // namespace

softhalf_status softhalf_pool_create(size_t threads, softhalf_pool** pool) {
  SOFTHALF_REQUIRE(pool != nullptr, SOFTHALF_NULL_POINTER, "pool: is null");
  SOFTHALF_REQUIRE(threads >= 1 && threads <= SOFTHALF_MAX_THREADS, SOFTHALF_BAD_VALUE,
                   "threads: must be from 1 to 1024");
  const int callers_errno = errno;
  softhalf_pool* created = NewPool(threads);
  errno = callers_errno;
  SOFTHALF_REQUIRE(created != nullptr, SOFTHALF_NO_RESOURCES,
                   "threads: the system has no room for that many");
  *pool = created;
  return softhalf::kOk;
}

void softhalf_pool_destroy(softhalf_pool* pool) {
  if (pool == nullptr) return;
  if (!pool->IsInherited()) {
    pool->stopping = true;
    pool->started.Notify();
    for (size_t i = 0; i < pool->worker_count; ++i) os::Join(pool->workers[i]);
    pool->started.Destroy();
    pool->finished.Destroy();
  }
  free(static_cast<void*>(pool->workers));
  free(pool);
}

softhalf_status softhalf_pool_attach(softhalf_pool* pool, softhalf_context* context) {
  SOFTHALF_REQUIRE_STRUCT(context);
  const softhalf_parallel_for run = [](void* owner, size_t count, softhalf_task task, void* job) {
    static_cast<softhalf_pool*>(owner)->Run(count, task, job);
  };
  context->parallel_for = pool != nullptr ? run : nullptr;
  context->pool = pool;
  context->threads = pool != nullptr ? pool->worker_count + 1 : 1;
  return softhalf::kOk;
}
