// The step that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_ELEMENTWISE_GPU_H_
#define SOFTHALF_OPS_ELEMENTWISE_GPU_H_

#include "gpu/jobs.h"
#include "ops/elementwise/device.h"

namespace softhalf::gpu {

inline void AddBinary(Plan& plan, const softhalf_layout& layout, softhalf_flags flags,
                      int operation, const Tensor& a, const Tensor& b, const Tensor& y,
                      float scale = 0) {
  const gpu_binary_job job = {ShapeOf(layout, flags, {a, b, y}), Narrow(operation), scale};
  plan.Add(Kernel::binary, {a, b, y}, job, EachOctet(job.shape, kLightCost));
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_ELEMENTWISE_GPU_H_
