// Elementwise arithmetic on a GPU.
#include "ops/elementwise/gpu.h"
#include "gpu/run.h"
#include "ops/elementwise/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanBinary(Plan& plan, const softhalf_binary_args& args, const Tensors<op::Binary>& t,
                int operation) {
  AddBinary(plan, args.y, args.flags, operation, t.a, t.b, t.y);
}

void PlanScale(Plan& plan, const softhalf_scale_args& args, const Tensors<op::Scale>& t) {
  AddBinary(plan, args.y, args.flags, GPU_MULTIPLY, t.x, kAbsent, t.y, args.scale);
}

}  // namespace

softhalf_status softhalf_gpu_add(softhalf_gpu* gpu, const softhalf_binary_args* args,
                                 softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                 softhalf_gpu_buffer y) {
  return Run<op::Binary>(gpu, args, {a, b, y}, PlanBinary, GPU_ADD);
}

softhalf_status softhalf_gpu_multiply(softhalf_gpu* gpu, const softhalf_binary_args* args,
                                      softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                      softhalf_gpu_buffer y) {
  return Run<op::Binary>(gpu, args, {a, b, y}, PlanBinary, GPU_MULTIPLY);
}

softhalf_status softhalf_gpu_scale(softhalf_gpu* gpu, const softhalf_scale_args* args,
                                   softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::Scale>(gpu, args, {x, y}, PlanScale);
}
