// The machine's limits, as contenders, so that they are measured in the same rounds as the rest.
#ifndef SOFTHALF_BENCH_MACHINE_H_
#define SOFTHALF_BENCH_MACHINE_H_

#include "comparison.h"

namespace bench {

// Independent multiply-adds in registers, in floating-point operations.
Contender FmaPeak();

// The same with the loads that a GEMM needs, from the first-level cache.
Contender BareTile();

// Each reads `bytes` for `work`, with another number of streams. All are named "bandwidth...".
std::vector<Contender> Bandwidth(size_t bytes, double work);

// Reads and writes `bytes` in all for `work`.
Contender Memcpy(size_t bytes, double work);

// Takes `cycles` for `work`.
Contender CycleBudget(int cycles, double work);

// The processor's name, where the system gives it.
std::string CpuName();

}  // namespace bench

#endif  // SOFTHALF_BENCH_MACHINE_H_
