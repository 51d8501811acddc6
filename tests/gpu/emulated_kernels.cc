// The CUDA port's kernels, compiled as C++.
#include <cmath>
#include <utility>

#include "gpu/emulated_cuda.h"

namespace emulated {
namespace {

template <class... Parameters, size_t... kIndices>
void Unpack(void (*kernel)(Parameters...), void** parameters, std::index_sequence<kIndices...>) {
  kernel(*static_cast<Parameters*>(parameters[kIndices])...);
}

template <class... Parameters>
void Run(void (*kernel)(Parameters...), void** parameters) {
  Unpack(kernel, parameters, std::index_sequence_for<Parameters...>());
}

template <auto kKernel>
const Function* FunctionOf(const char* name) {
  static const Function kFunction = {name, [](void** parameters) { Run(kKernel, parameters); }};
  return &kFunction;
}

}  // namespace
}  // namespace emulated

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-suspicious-include)
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define __float_as_uint(value) __builtin_bit_cast(unsigned, value)
#define __uint_as_float(bits) __builtin_bit_cast(float, bits)
#define __fdiv_rn(a, b) ((a) / (b))
#define __fsqrt_rn std::sqrt
#define __fmaf_rn std::fma
#define __umulhi(a, b) static_cast<unsigned>(uint64_t{a} * (b) >> 32)
#define __syncthreads emulated::Barrier
#define threadIdx emulated::thread_index
#define blockIdx emulated::block_index
#define blockDim emulated::block_size
#define GPU_LOCAL_MEMORY emulated::shared_memory
#define GPU_FUNCTION(name, variant) emulated::FunctionOf<name variant>(#name)

#include "../../ports/cuda/kernels.cu"
// NOLINTEND(bugprone-reserved-identifier,bugprone-suspicious-include)
