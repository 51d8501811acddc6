// RMSNorm and LayerNorm on a GPU.
#include "ops/elementwise/gpu.h"
#include "gpu/run.h"
#include "ops/norm/device.h"
#include "ops/norm/op.h"
#include "ops/sums/gpu.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanForward(Plan& plan, const softhalf_norm_args& args, const Tensors<op::Norm>& t,
                 bool is_layer) {
  if (!t.y.is_used()) return;
  const gpu_shape shape = ShapeOf(args.x, args.flags);
  if (t.sum.is_used()) AddBinary(plan, args.x, args.flags, GPU_ADD, t.x, t.residual, t.sum);
  const RowWork rows = EachRow(plan, Kernel::norm, shape.all_rows, shape.cols, kHeavyCost);
  plan.Add(Kernel::norm, {t.sum.is_used() ? t.sum : t.x, t.weight, t.bias, t.y, t.statistics},
           gpu_norm_job{shape, rows.teams, is_layer, args.epsilon}, rows.work);
}

void PlanBackward(Plan& plan, const softhalf_norm_backward_args& args,
                  const Tensors<op::NormBackward>& t, bool is_layer) {
  if (args.x.cols == 0) return;
  const gpu_shape shape = ShapeOf(args.x, args.flags);
  // dx comes last, since it may replace x or dy.
  AddColumnSums(plan, shape, 1, t.dy, t.dweight, t.x, t.statistics);
  AddColumnSums(plan, shape, 1, t.dy, t.dbias);
  const RowWork rows = EachRow(plan, Kernel::norm_backward, shape.all_rows, shape.cols, kHeavyCost);
  plan.Add(Kernel::norm_backward, {t.x, t.statistics, t.weight, t.dy, t.dsum, t.dx},
           gpu_norm_job{shape, rows.teams, is_layer, 0}, rows.work);
}

}  // namespace

softhalf_status softhalf_gpu_rms_norm(softhalf_gpu* gpu, const softhalf_norm_args* args,
                                      softhalf_gpu_buffer x, softhalf_gpu_buffer residual,
                                      softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
                                      softhalf_gpu_buffer sum, softhalf_gpu_buffer y,
                                      softhalf_gpu_buffer statistics) {
  return Run<op::Norm>(gpu, args, {x, residual, weight, bias, sum, y, statistics}, PlanForward,
                       false);
}

softhalf_status softhalf_gpu_layer_norm(softhalf_gpu* gpu, const softhalf_norm_args* args,
                                        softhalf_gpu_buffer x, softhalf_gpu_buffer residual,
                                        softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
                                        softhalf_gpu_buffer sum, softhalf_gpu_buffer y,
                                        softhalf_gpu_buffer statistics) {
  return Run<op::Norm>(gpu, args, {x, residual, weight, bias, sum, y, statistics}, PlanForward,
                       true);
}

softhalf_status softhalf_gpu_rms_norm_backward(
    softhalf_gpu* gpu, const softhalf_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer weight, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dsum, softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight,
    softhalf_gpu_buffer dbias) {
  return Run<op::NormBackward>(gpu, args, {x, statistics, weight, dy, dsum, dx, dweight, dbias},
                               PlanBackward, false);
}

softhalf_status softhalf_gpu_layer_norm_backward(
    softhalf_gpu* gpu, const softhalf_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer weight, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dsum, softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight,
    softhalf_gpu_buffer dbias) {
  return Run<op::NormBackward>(gpu, args, {x, statistics, weight, dy, dsum, dx, dweight, dbias},
                               PlanBackward, true);
}
