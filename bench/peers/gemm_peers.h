// Other libraries' matrix products, each on one thread and in its best set-up.
#ifndef SOFTHALF_BENCH_PEERS_GEMM_PEERS_H_
#define SOFTHALF_BENCH_PEERS_GEMM_PEERS_H_

#include <functional>
#include <string>
#include <vector>

#include "softhalf/layout.h"

namespace bench {

// C = A * B, all dense. A transposed operand is stored as [K,M] or [N,K].
struct GemmShape {
  size_t m, n, k;
  bool transposed_a, transposed_b;
};

struct GemmPeer {
  std::string name;
  softhalf_dtype dtype;  // of A and B; C is fp32
  // Returns the product to time, or nothing if the peer does not take this shape.
  std::function<std::function<void()>(const GemmShape&, void* a, void* b, float* c)> prepare;
};

// Each adds what it finds installed.
void FindBlasPeers(std::vector<GemmPeer>& peers);
void FindGgmlPeers(std::vector<GemmPeer>& peers);
// OpenBLAS with the kernels that it has for an older CPU.
void FindOldOpenBlas(const std::string& core, std::vector<GemmPeer>& peers);

}  // namespace bench

#endif  // SOFTHALF_BENCH_PEERS_GEMM_PEERS_H_
