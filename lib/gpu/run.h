// The steps of every call on a GPU. For a family's gpu.cc.
#ifndef SOFTHALF_GPU_RUN_H_
#define SOFTHALF_GPU_RUN_H_

#include <new>
#include <utility>

#include "gpu/jobs.h"
#include "simd/standard_fp_mode.h"

namespace softhalf::gpu {

template <class Op>
using Tensors = typename Op::template Named<Tensor>;

template <class Op, size_t... kIndices>
Tensors<Op> NameEach(const Tensor* tensors, std::index_sequence<kIndices...> /*indices*/) {
  return {tensors[kIndices]...};
}

// One call: check everything, let add_steps(plan, args, tensors, variant...) plan it, and launch.
//
// The rules need the default floating-point mode, and so does a driver that compiles or runs
// kernels on the calling thread.
template <class Op, class AddSteps, class... Variant>
static softhalf_status Run(softhalf_gpu* gpu, const typename Op::Args* args,
                           const softhalf_gpu_buffer (&buffers)[Op::kCount], AddSteps add_steps,
                           Variant... variant) try {
  static_assert(Op::kCount <= kMostOperands);
  const StandardFpMode mode;
  typename Op::Operands operands;
  Tensor tensors[Op::kCount];
  SOFTHALF_TRY(CheckArgs<Op>(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands.all, Op::kDeviceTexts, buffers, tensors, Op::kCount));
  Plan plan(gpu);
  add_steps(plan, *args, NameEach<Op>(tensors, std::make_index_sequence<Op::kCount>()), variant...);
  return plan.Run();
} catch (const std::bad_alloc&) {
  return {SOFTHALF_NO_RESOURCES, SOFTHALF_TEXT("gpu: the host is out of memory")};
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_RUN_H_
