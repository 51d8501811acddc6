// Conversions, arithmetic, activations, and the sums along rows and columns.
#include "gpu/ops/jobs.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

softhalf_status Convert(softhalf_gpu* gpu, const softhalf_convert_args* args, Buffer source,
                        Buffer destination) {
  const StandardFpMode mode;
  check::Operand operands[2];
  SOFTHALF_TRY(check::Convert(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(source), SOFTHALF_NAMED(destination)}));
  const gpu_convert_job job = {Narrow(args->count), Narrow(args->rounding), args->flags,
                               RandomOf(*args)};
  Plan plan(gpu);
  plan.Add(Kernel::convert, {source, destination}, job, {Work::kItems, job.count, kLightCost});
  return plan.Run();
}

softhalf_status Binary(softhalf_gpu* gpu, const softhalf_binary_args* args, uint32_t variant,
                       Buffer a, Buffer b, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[3];
  SOFTHALF_TRY(check::Binary(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(a), SOFTHALF_NAMED(b), SOFTHALF_NAMED(y)}));
  Plan plan(gpu);
  AddBinary(plan, {ShapeOf(args->y, args->flags), variant, 0}, a, b, y);
  return plan.Run();
}

softhalf_status Scale(softhalf_gpu* gpu, const softhalf_scale_args* args, Buffer x, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[2];
  SOFTHALF_TRY(check::Scale(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(x), SOFTHALF_NAMED(y)}));
  Plan plan(gpu);
  AddBinary(plan, {ShapeOf(args->y, args->flags), GPU_SCALE, args->scale}, x, kAbsent, y);
  return plan.Run();
}

softhalf_status RowSums(softhalf_gpu* gpu, const softhalf_sums_args* args, Buffer x, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[2];
  SOFTHALF_TRY(check::RowSums(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(x), SOFTHALF_NAMED(y)}));
  const gpu_job job = {ShapeOf(args->x, args->flags), 0, 0};
  Plan plan(gpu);
  plan.Add(Kernel::row_sums, {x, y}, job, EachRow(job.shape, kLightCost));
  return plan.Run();
}

softhalf_status ColumnSums(softhalf_gpu* gpu, const softhalf_sums_args* args, Buffer x, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[2];
  SOFTHALF_TRY(check::ColumnSums(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(x), SOFTHALF_NAMED(y)}));
  Plan plan(gpu);
  AddColumnSums(plan, ShapeOf(args->x, args->flags), Narrow(args->y.batch), x, y);
  return plan.Run();
}

template <class Args>
softhalf_status RunActivation(softhalf_gpu* gpu, const Args& args,
                              std::initializer_list<Tensor> tensors) {
  const gpu_job job = {ShapeOf(args.x, args.flags), Narrow(args.function), 0};
  Plan plan(gpu);
  plan.Add(Kernel::activation, tensors, job, EachElement(job.shape, kHeavyCost));
  return plan.Run();
}

softhalf_status Activation(softhalf_gpu* gpu, const softhalf_activation_args* args, Buffer x,
                           Buffer up, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[3];
  SOFTHALF_TRY(check::Activation(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(x), SOFTHALF_NAMED(up), SOFTHALF_NAMED(y)}));
  return RunActivation(gpu, *args, {x, up, kAbsent, y, kAbsent});
}

softhalf_status ActivationBackward(softhalf_gpu* gpu, const softhalf_activation_backward_args* args,
                                   Buffer x, Buffer up, Buffer dy, Buffer dx, Buffer dup) {
  const StandardFpMode mode;
  check::Operand operands[5];
  SOFTHALF_TRY(check::ActivationBackward(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands,
                    {SOFTHALF_NAMED(x), SOFTHALF_NAMED(up), SOFTHALF_NAMED(dy), SOFTHALF_NAMED(dx),
                     SOFTHALF_NAMED(dup)}));
  return RunActivation(gpu, *args, {x, up, dy, dx, dup});
}

}  // namespace

softhalf_status softhalf_gpu_convert(softhalf_gpu* gpu, const softhalf_convert_args* args,
                                     softhalf_gpu_buffer source, softhalf_gpu_buffer destination) {
  return Convert(gpu, args, source, destination);
}

softhalf_status softhalf_gpu_add(softhalf_gpu* gpu, const softhalf_binary_args* args,
                                 softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                 softhalf_gpu_buffer y) {
  return Binary(gpu, args, GPU_ADD, a, b, y);
}

softhalf_status softhalf_gpu_multiply(softhalf_gpu* gpu, const softhalf_binary_args* args,
                                      softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                      softhalf_gpu_buffer y) {
  return Binary(gpu, args, GPU_MULTIPLY, a, b, y);
}

softhalf_status softhalf_gpu_scale(softhalf_gpu* gpu, const softhalf_scale_args* args,
                                   softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Scale(gpu, args, x, y);
}

softhalf_status softhalf_gpu_row_sums(softhalf_gpu* gpu, const softhalf_sums_args* args,
                                      softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return RowSums(gpu, args, x, y);
}

softhalf_status softhalf_gpu_column_sums(softhalf_gpu* gpu, const softhalf_sums_args* args,
                                         softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return ColumnSums(gpu, args, x, y);
}

softhalf_status softhalf_gpu_activation(softhalf_gpu* gpu, const softhalf_activation_args* args,
                                        softhalf_gpu_buffer x, softhalf_gpu_buffer up,
                                        softhalf_gpu_buffer y) {
  return Activation(gpu, args, x, up, y);
}

softhalf_status softhalf_gpu_activation_backward(softhalf_gpu* gpu,
                                                 const softhalf_activation_backward_args* args,
                                                 softhalf_gpu_buffer x, softhalf_gpu_buffer up,
                                                 softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
                                                 softhalf_gpu_buffer dup) {
  return ActivationBackward(gpu, args, x, up, dy, dx, dup);
}
