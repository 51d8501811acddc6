// The speed of the main kernels.
#ifndef SOFTHALF_TOOLS_CHECK_TIMINGS_H_
#define SOFTHALF_TOOLS_CHECK_TIMINGS_H_

#include "trial.h"

namespace check {

struct Stopwatch {
  void* state;
  double (*seconds)(void* state);  // waits for the calls so far
};

// The memory that a trial needs for squares with this side.
constexpr size_t TimingBytes(size_t side) { return 8 * side * side + 256; }

void PrintTimings(Trial& trial, size_t side, const char* where, const Stopwatch& stopwatch);

// If the build has several levels, each one's GEMM kernels, whether or not this CPU would choose
// it.
void PrintLevelTimings(Trial& trial, size_t side, const Stopwatch& stopwatch);

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_TIMINGS_H_
