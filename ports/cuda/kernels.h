// The compiled kernels, for code that is not compiled as CUDA.
#ifndef SOFTHALF_PORTS_CUDA_KERNELS_H_
#define SOFTHALF_PORTS_CUDA_KERNELS_H_

#include "gpu/kernel_list.h"

namespace softhalf {
namespace cuda {

// What the CUDA runtime knows the kernel by. Null for one that is for CPUs.
const void* FunctionOf(gpu::Kernel kernel);

}  // namespace cuda
}  // namespace softhalf

#endif  // SOFTHALF_PORTS_CUDA_KERNELS_H_
