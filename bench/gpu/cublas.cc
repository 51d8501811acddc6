#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <stdexcept>

#include "peer.h"

namespace bench {
namespace {

void Require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error("cuBLAS gave status " + std::to_string(status));
}

// To cuBLAS, which is column-major, this is C' = B' A'. Its default mode is true fp32, not TF32.
std::vector<Contender> Contenders(cublasHandle_t blas, const Product& product, const float* a,
                                  const float* b, float* c) {
  static constexpr float kOne = 1, kZero = 0;
  const auto m = static_cast<int>(product.m), n = static_cast<int>(product.n),
             k = static_cast<int>(product.k);
  const int pitch = product.b_is_transposed ? k : n;
  const cublasOperation_t order = product.b_is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto gemm = [=] {
    Require(cublasSgemm(blas, order, CUBLAS_OP_N, n, m, k, &kOne, b, pitch, a, k, &kZero, c, n));
  };
  const auto gemv = [=] {
    Require(cublasSgemv(blas, order, pitch, n * k / pitch, &kOne, b, pitch, a, 1, &kZero, c, 1));
  };
  if (m == 1) return {{"sgemm", gemm}, {"sgemv", gemv}};
  return {{"sgemm", gemm}};
}

}  // namespace

// Both use the default stream.
Peer OpenPeer(size_t device) {
  devices::Handle gpu = devices::Open("cuda:" + std::to_string(device));
  cudaSetDevice(static_cast<int>(device));
  cublasHandle_t created = nullptr;
  Require(cublasCreate(&created));
  const std::shared_ptr<cublasContext> blas(created, cublasDestroy);
  return {std::move(gpu),
          [blas](const Product& product, void* a, void* b, void* c) {
            return Contenders(blas.get(), product, static_cast<float*>(a), static_cast<float*>(b),
                              static_cast<float*>(c));
          },
          [](void* from, void* to, size_t bytes) {
            if (cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, nullptr) != cudaSuccess)
              throw std::runtime_error("cudaMemcpyAsync failed");
          }};
}

}  // namespace bench
