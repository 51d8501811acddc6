// This and all that it includes is C++14, the newest that the Jetson Nano's CUDA 10.2 takes.
#include "kernels.h"

#include "dialect.h"

#include "kernel_sources.h"

// The tests' emulator knows kernels in another way.
#ifndef GPU_FUNCTION
#define GPU_FUNCTION(name, variant) reinterpret_cast<const void*>(name variant)
#endif

#define SOFTHALF_PLAIN(source, name) GPU_FUNCTION(gpu_##name, ),
#define SOFTHALF_VARIANTS(source, name, count) SOFTHALF_VARIANTS_##count(gpu_##name, 0)
#define SOFTHALF_VARIANTS_2(kernel, first) \
  GPU_FUNCTION(kernel, <first>), GPU_FUNCTION(kernel, <(first) + 1>),
#define SOFTHALF_VARIANTS_4(kernel, first) \
  SOFTHALF_VARIANTS_2(kernel, first) SOFTHALF_VARIANTS_2(kernel, (first) + 2)
#define SOFTHALF_VARIANTS_8(kernel, first) \
  SOFTHALF_VARIANTS_4(kernel, first) SOFTHALF_VARIANTS_4(kernel, (first) + 4)

namespace softhalf {
namespace cuda {

const void* FunctionOf(gpu::Kernel kernel) {
  static const void* const kFunctions[gpu::kKernelCount] = {
      SOFTHALF_FOR_EACH_GPU_KERNEL(SOFTHALF_PLAIN, SOFTHALF_VARIANTS)};
  return kFunctions[IndexOf(kernel)];
}

}  // namespace cuda
}  // namespace softhalf
