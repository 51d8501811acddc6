// The step that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_TENSOR_GPU_H_
#define SOFTHALF_OPS_TENSOR_GPU_H_

#include "gpu/axes.h"

namespace softhalf::gpu {

inline void AddCopy(Plan& plan, const softhalf_tensor& from, Tensor x, const softhalf_tensor& to,
                    Tensor y) {
  const gpu_octet_walk walk = WalkOctets({{to, y}, {from, x}}, {});
  plan.Add(Kernel::copy, {y, x}, walk, EachOctet(walk, kLightCost));
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_TENSOR_GPU_H_
