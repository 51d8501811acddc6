// RMSNorm and LayerNorm.
#include "gpu/ops/jobs.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

enum Variant : uint32_t { kRms, kLayer };

softhalf_status Forward(softhalf_gpu* gpu, const softhalf_norm_args* args, Variant variant,
                        Buffer x, Buffer residual, Buffer weight, Buffer bias, Buffer sum, Buffer y,
                        Buffer statistics) {
  const StandardFpMode mode;
  check::Operand operands[7];
  SOFTHALF_TRY(check::Norm(args, operands));
  if (statistics.memory == nullptr) operands[6].bytes = 0;
  SOFTHALF_TRY(Bind(
      gpu, operands,
      {SOFTHALF_NAMED(x), SOFTHALF_NAMED(residual), SOFTHALF_NAMED(weight), SOFTHALF_NAMED(bias),
       SOFTHALF_NAMED(sum), SOFTHALF_NAMED(y), SOFTHALF_NAMED(statistics)}));
  if (!y.is_used()) return kOk;
  const gpu_job job = {ShapeOf(args->x, args->flags), variant, args->epsilon};
  Plan plan(gpu);
  if (sum.is_used()) AddBinary(plan, {job.shape, GPU_ADD, 0}, x, residual, sum);
  plan.Add(Kernel::norm, {sum.is_used() ? sum : x, weight, bias, y, statistics}, job,
           EachRow(job.shape, kHeavyCost));
  return plan.Run();
}

softhalf_status Backward(softhalf_gpu* gpu, const softhalf_norm_backward_args* args,
                         Variant variant, Buffer x, Buffer statistics, Buffer weight, Buffer dy,
                         Buffer dsum, Buffer dx, Buffer dweight, Buffer dbias) {
  const StandardFpMode mode;
  check::Operand operands[8];
  SOFTHALF_TRY(check::NormBackward(args, operands));
  SOFTHALF_TRY(Bind(
      gpu, operands,
      {SOFTHALF_NAMED(x), SOFTHALF_NAMED(statistics), SOFTHALF_NAMED(weight), SOFTHALF_NAMED(dy),
       SOFTHALF_NAMED(dsum), SOFTHALF_NAMED(dx), SOFTHALF_NAMED(dweight), SOFTHALF_NAMED(dbias)}));
  if (args->x.cols == 0) return kOk;
  const gpu_job job = {ShapeOf(args->x, args->flags), variant, 0};
  Plan plan(gpu);
  // dx comes last, since it may replace x or dy.
  AddColumnSums(plan, job.shape, 1, dy, dweight, x, statistics);
  AddColumnSums(plan, job.shape, 1, dy, dbias);
  plan.Add(Kernel::norm_backward, {x, statistics, weight, dy, dsum, dx}, job,
           EachRow(job.shape, kHeavyCost));
  return plan.Run();
}

}  // namespace

softhalf_status softhalf_gpu_rms_norm(softhalf_gpu* gpu, const softhalf_norm_args* args,
                                      softhalf_gpu_buffer x, softhalf_gpu_buffer residual,
                                      softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
                                      softhalf_gpu_buffer sum, softhalf_gpu_buffer y,
                                      softhalf_gpu_buffer statistics) {
  return Forward(gpu, args, kRms, x, residual, weight, bias, sum, y, statistics);
}

softhalf_status softhalf_gpu_layer_norm(softhalf_gpu* gpu, const softhalf_norm_args* args,
                                        softhalf_gpu_buffer x, softhalf_gpu_buffer residual,
                                        softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
                                        softhalf_gpu_buffer sum, softhalf_gpu_buffer y,
                                        softhalf_gpu_buffer statistics) {
  return Forward(gpu, args, kLayer, x, residual, weight, bias, sum, y, statistics);
}

softhalf_status softhalf_gpu_rms_norm_backward(
    softhalf_gpu* gpu, const softhalf_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer weight, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dsum, softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight,
    softhalf_gpu_buffer dbias) {
  return Backward(gpu, args, kRms, x, statistics, weight, dy, dsum, dx, dweight, dbias);
}

softhalf_status softhalf_gpu_layer_norm_backward(
    softhalf_gpu* gpu, const softhalf_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer weight, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dsum, softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight,
    softhalf_gpu_buffer dbias) {
  return Backward(gpu, args, kLayer, x, statistics, weight, dy, dsum, dx, dweight, dbias);
}
