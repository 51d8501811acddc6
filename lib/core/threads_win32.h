// threads_posix.h for Windows. MinGW's own POSIX threads would be one more DLL to ship.
#ifndef SOFTHALF_CORE_THREADS_WIN32_H_
#define SOFTHALF_CORE_THREADS_WIN32_H_

#include <windows.h>

namespace softhalf::os {

using Thread = HANDLE;

// Windows has no fork.
static inline unsigned ForkDepth() { return 0; }
static inline bool WatchForks() { return true; }

template <void (*kWork)(void*)>
static bool Start(Thread& thread, void* argument) {
  const auto work = [](void* given) -> DWORD {
    kWork(given);
    return 0;
  };
  thread = CreateThread(nullptr, 0, work, argument, 0, nullptr);
  return thread != nullptr;
}

static inline void Join(Thread thread) {
  WaitForSingleObject(thread, INFINITE);
  CloseHandle(thread);
}

static inline void YieldCpu() { SwitchToThread(); }

class Monitor {
 public:
  void Lock() { AcquireSRWLockExclusive(&mutex_); }
  void Unlock() { ReleaseSRWLockExclusive(&mutex_); }
  void Wait() { SleepConditionVariableSRW(&changed_, &mutex_, INFINITE, 0); }
  void WakeAll() { WakeAllConditionVariable(&changed_); }
  void Destroy() {}  // neither holds a resource

 private:
  SRWLOCK mutex_ = SRWLOCK_INIT;
  CONDITION_VARIABLE changed_ = CONDITION_VARIABLE_INIT;
};

}  // namespace softhalf::os

#endif  // SOFTHALF_CORE_THREADS_WIN32_H_
