// A vendor's fp32 BLAS, on the queue or stream of a softhalf handle.
#ifndef SOFTHALF_BENCH_GPU_PEER_H_
#define SOFTHALF_BENCH_GPU_PEER_H_

#include <functional>
#include <string>
#include <vector>

#include "devices.h"

namespace bench {

// C = A B, with all three dense and row-major. B may be stored as [N,K] weights.
struct Product {
  size_t m, n, k;
  bool b_is_transposed;
};

struct Contender {
  std::string name;
  std::function<void()> enqueue;
};

struct Peer {
  devices::Handle gpu;
  // The set-ups to try, of which the fastest counts. The buffers are fp32.
  std::function<std::vector<Contender>(const Product&, void* a, void* b, void* c)> contenders;
  // Enqueues the driver's copy, which stands for the bandwidth of the memory.
  std::function<void(void* from, void* to, size_t bytes)> copy;
};

// Each program links one definition. It throws std::runtime_error.
Peer OpenPeer(size_t device);

}  // namespace bench

#endif  // SOFTHALF_BENCH_GPU_PEER_H_
