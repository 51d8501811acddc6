// The kernels that a port must be able to launch.
//
// The build makes two lists from the lines that start with GPU_KERNEL or GPU_KERNELS. Each gives
// PLAIN(source, name) or VARIANTS(source, name, count), with names that lack the prefix gpu_.
//
//   SOFTHALF_FOR_EACH_GPU_KERNEL(PLAIN, VARIANTS)
//   SOFTHALF_FOR_EACH_CPU_KERNEL(PLAIN, VARIANTS)    those of device_cpu_*.h, which only OpenCL has
#ifndef SOFTHALF_GPU_KERNEL_LIST_H_
#define SOFTHALF_GPU_KERNEL_LIST_H_

#include "kernel_names.h"

#define SOFTHALF_FOR_EACH_KERNEL(PLAIN, VARIANTS) \
  SOFTHALF_FOR_EACH_GPU_KERNEL(PLAIN, VARIANTS) SOFTHALF_FOR_EACH_CPU_KERNEL(PLAIN, VARIANTS)

namespace softhalf {
namespace gpu {

// The variants of a kernel follow each other.
enum class Kernel : unsigned {  // NOLINT(readability-enum-initial-value)
#define SOFTHALF_ONE(source, name) name,
#define SOFTHALF_SEVERAL(source, name, count) name, last_##name = name + (count) - 1,
  SOFTHALF_FOR_EACH_KERNEL(SOFTHALF_ONE, SOFTHALF_SEVERAL)
#undef SOFTHALF_ONE
#undef SOFTHALF_SEVERAL
      end
};

constexpr unsigned IndexOf(Kernel kernel) { return static_cast<unsigned>(kernel); }
constexpr unsigned kKernelCount = IndexOf(Kernel::end);

// The one that is compiled with this GPU_VARIANT.
constexpr Kernel VariantOf(Kernel first, unsigned variant) {
  return static_cast<Kernel>(IndexOf(first) + variant);
}

}  // namespace gpu
}  // namespace softhalf

#endif  // SOFTHALF_GPU_KERNEL_LIST_H_
