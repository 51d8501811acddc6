#ifndef SOFTHALF_BENCH_ROWS_H_
#define SOFTHALF_BENCH_ROWS_H_

#include <cstdint>

#include "comparison.h"

namespace bench {

void AddGemmRows();
void AddAttentionRows();
void AddSoftmaxRows();
void AddOptimizerRows();
void AddStreamingRows();
void AddConvolutionRows();
void AddTensorRows();
void AddShapeRows();
void AddSweepRows(uint64_t seed);

// Prints the workspaces of some jobs, and returns false if one grows faster than its job.
bool WorkspacesGrowSlowly();

// On more work, or on awkward data, an operation is to keep this share of its rate. The margin is
// for noise.
constexpr double kSteady = 0.9;

// Our own contenders as yardsticks, named "our bf16 <how>" and so on.
inline std::vector<Contender> AsPeers(std::vector<Contender> ours, const std::string& how) {
  for (Contender& contender : ours) contender.name = "our " + contender.name + " " + how;
  return ours;
}

}  // namespace bench

#endif  // SOFTHALF_BENCH_ROWS_H_
