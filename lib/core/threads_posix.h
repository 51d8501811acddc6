// What the pool needs of the system, on POSIX. threads_win32.h has the same names.
#ifndef SOFTHALF_CORE_THREADS_POSIX_H_
#define SOFTHALF_CORE_THREADS_POSIX_H_

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include <atomic>
#include <initializer_list>

namespace softhalf::os {

using Thread = pthread_t;

// How many forks lie between this process and the first that called WatchForks.
static std::atomic<unsigned> fork_depth{0};

static inline unsigned ForkDepth() { return fork_depth; }

static inline bool WatchForks() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static bool watching = false;
  pthread_once(&once,
               [] { watching = pthread_atfork(nullptr, nullptr, [] { ++fork_depth; }) == 0; });
  return watching;
}

// Runs kWork(argument) on a new thread, which blocks the signals that are sent to a process: the
// program's own threads should get those.
template <void (*kWork)(void*)>
static bool Start(Thread& thread, void* argument) {
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const auto work = [](void* given) -> void* {
    kWork(given);
    return nullptr;
  };
  const bool started = pthread_create(&thread, nullptr, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return started;
}

static inline void Join(Thread thread) { pthread_join(thread, nullptr); }

static inline void YieldCpu() { sched_yield(); }

// A mutex and its condition variable.
class Monitor {
 public:
  void Lock() { pthread_mutex_lock(&mutex_); }
  void Unlock() { pthread_mutex_unlock(&mutex_); }
  void Wait() { pthread_cond_wait(&changed_, &mutex_); }
  void WakeAll() { pthread_cond_broadcast(&changed_); }
  void Destroy() {
    pthread_cond_destroy(&changed_);
    pthread_mutex_destroy(&mutex_);
  }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
};

}  // namespace softhalf::os

#endif  // SOFTHALF_CORE_THREADS_POSIX_H_
