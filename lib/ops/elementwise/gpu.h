// The step that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_ELEMENTWISE_GPU_H_
#define SOFTHALF_OPS_ELEMENTWISE_GPU_H_

#include "gpu/jobs.h"
#include "ops/elementwise/device.h"

namespace softhalf::gpu {

inline void AddBinary(Plan& plan, const gpu_binary_job& job, const Tensor& a, const Tensor& b,
                      const Tensor& y) {
  plan.Add(Kernel::binary, {a, b, y}, job, EachElement(job.shape, kLightCost));
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_ELEMENTWISE_GPU_H_
