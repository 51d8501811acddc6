#ifndef SOFTHALF_PORTS_ARM64_GEMM_KERNELS_H_
#define SOFTHALF_PORTS_ARM64_GEMM_KERNELS_H_

#include "packed_gemv.h"
#if defined(SOFTHALF_ARM64_A53)
#include "a53_tile.h"
#endif

namespace softhalf::SOFTHALF_LEVEL {

// With many rows, widening is a small part of the work, so FMLAL has no micro-kernel.
struct PortGemmKernels : DefaultGemmKernels {
#if defined(SOFTHALF_ARM64_A53)
  using Microkernel = A53Microkernel;
#endif
  using Gemv = PackedGemv;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_ARM64_GEMM_KERNELS_H_
