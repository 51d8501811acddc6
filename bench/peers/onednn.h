// oneDNN's primitives, where its BLAS-like calls do not serve.
#ifndef SOFTHALF_BENCH_PEERS_ONEDNN_H_
#define SOFTHALF_BENCH_PEERS_ONEDNN_H_

#include "peers/gemm_peers.h"
#include "tensor_jobs.h"

namespace bench {

// Its direct fp32 convolution, with the weights in the order that it likes best. If oneDNN 3 was
// found, adds a contender for a job whose operands are x, weights, bias and y.
void AddOneDnnConvolution(std::vector<Contender>& peers, const TensorJob& job, size_t stride,
                          size_t padding, size_t groups);

// Its matrix product in bf16, which needs AVX-512.
GemmPeer OneDnnBf16();

}  // namespace bench

#endif  // SOFTHALF_BENCH_PEERS_ONEDNN_H_
