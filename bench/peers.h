// The fp32 libraries that were found when the benchmark was built, each on one thread.
#ifndef SOFTHALF_BENCH_PEERS_H_
#define SOFTHALF_BENCH_PEERS_H_

#include <string>
#include <vector>

namespace bench {

// C = A * B, all dense. A transposed operand is stored as [K,M] or [N,K].
struct GemmShape {
  size_t m, n, k;
  bool transposed_a, transposed_b;
};

struct GemmPeer {
  std::string name;
  std::string description;  // the version, and the kernel that it chose
  void (*multiply)(const GemmShape& shape, const float* a, const float* b, float* c);
};

const std::vector<GemmPeer>& GemmPeers();

}  // namespace bench

#endif  // SOFTHALF_BENCH_PEERS_H_
