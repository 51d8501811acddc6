// How an operation shares its work and the caller's workspace among tasks.
#ifndef SOFTHALF_LOOPS_TASKS_H_
#define SOFTHALF_LOOPS_TASKS_H_

#include "simd/sticky_flags.h"
#include "softhalf/context.h"

namespace softhalf::SOFTHALF_LEVEL {

// Elementwise work below this many elements does not repay waking a thread.
constexpr size_t kElementsPerTask = size_t{1} << 15;

// How many tasks `items` deserve, if a task should get at least `grain` of them.
constexpr size_t TaskCount(size_t threads, size_t items, size_t grain) {
  return threads == 1 ? 1 : Max(1, Min(threads, items / grain));
}

struct Range {
  size_t begin, end;
};

constexpr size_t Count(Range range) {
  return range.end > range.begin ? range.end - range.begin : 0;
}

// Calls body(piece) for consecutive pieces of at most `size`.
template <class Body>
SOFTHALF_INLINE void ForEachPiece(Range range, size_t size, const Body& body) {
  while (range.begin < range.end) {
    const Range piece = {range.begin, range.begin + Min(Count(range), size)};
    body(piece);
    range.begin = piece.end;
  }
}

// The size of the fewest equal parts of `total` that are multiples of `unit` and at most `limit`.
constexpr size_t EvenPart(size_t total, size_t limit, size_t unit) {
  const size_t most = Max(RoundDown(limit, unit), unit);
  return RoundUp(total <= most ? total : DivideUp(total, DivideUp(total, most)), unit);
}

// Part `index` of `parts` almost equal parts of [0, total), cut at multiples of `unit`.
constexpr Range Partition(size_t total, size_t parts, size_t index, size_t unit = 1) {
  if (parts == 1) return {0, total};
  const size_t units = DivideUp(total, unit);
  const size_t begin = index * (units / parts) + Min(index, units % parts);
  const size_t end = begin + units / parts + (index < units % parts ? 1 : 0);
  return {Min(begin * unit, total), Min(end * unit, total)};
}

// Runs body(index) for each task, in the default floating-point mode.
template <class Body>
SOFTHALF_INLINE void RunTasks(const softhalf_context& context, size_t tasks, Body body) {
  const softhalf_task task = [](void* job, size_t index) SOFTHALF_NOINLINE {
    const port::FpMode mode;
    const Watch lowers_flags_once(kVectorsFlush);
    // A call that the compiler cannot see through keeps all arithmetic inside the guard.
    softhalf_task volatile run = [](void* data, size_t i) { (*static_cast<Body*>(data))(i); };
    run(job, index);
  };
  const Watch lowers_flags_once(kVectorsFlush);
#ifdef __clang__
  // Clang would inline the body's scratch into this frame, where it lies unused under a task's own.
  if (tasks == 1) return [&]() SOFTHALF_NOINLINE { body(0); }();
#else
  if (tasks == 1) return body(0);
#endif
  context.parallel_for(context.pool, tasks, task, &body);
}

// Runs body(begin, end) on shares of `count` elements.
template <class Body>
SOFTHALF_INLINE void ShareElements(const softhalf_context& context, size_t count, size_t grain,
                                   const Body& body) {
  const size_t tasks = TaskCount(context.threads, count, grain);
  RunTasks(context, tasks, [&](size_t task) {
    const Range range = Partition(count, tasks, task, kCacheLine);
    body(range.begin, range.end);
  });
}

constexpr size_t kLineFloats = kCacheLine / sizeof(float);

// A task's own memory, aligned for vectors. `floats` is a multiple of kLineFloats.
struct Scratch {
  float* data;
  size_t floats;
};

constexpr size_t kMaxScratchFloats =
    (SOFTHALF_MAX_WORKSPACE_PER_THREAD - kCacheLine) / sizeof(float);

// The workspace that gives each task a Scratch of `floats`.
constexpr size_t WorkspaceBytes(size_t tasks, size_t floats) {
  if (floats <= port::kTuning.stack_floats) return 0;
  return tasks * RoundUp(Min(floats, kMaxScratchFloats), kLineFloats) * sizeof(float) + kCacheLine;
}

// A task's share of the workspace, or stack memory if that is more.
template <size_t kStackFloats>
class TaskMemoryOf {
 public:
  SOFTHALF_INLINE Scratch Get(const softhalf_context& context, size_t tasks, size_t task,
                              size_t most = kMaxScratchFloats) {
    if (context.workspace_bytes > sizeof stack_) {
      const size_t skipped = (0 - reinterpret_cast<uintptr_t>(context.workspace)) % kCacheLine;
      const size_t share = (context.workspace_bytes - skipped) / sizeof(float) / tasks;
      const size_t floats = RoundDown(Min(share, most), kLineFloats);
      if (floats > kStackFloats) {
        void* aligned = static_cast<char*>(context.workspace) + skipped;
        return {static_cast<float*>(aligned) + task * floats, floats};
      }
    }
    return {stack_, kStackFloats};
  }

 private:
  static_assert(kStackFloats % kLineFloats == 0 && kStackFloats > 0);

  alignas(kLanes == 1 ? alignof(float) : kCacheLine) float stack_[kStackFloats];
};

using TaskMemory = TaskMemoryOf<port::kTuning.stack_floats>;

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_TASKS_H_
