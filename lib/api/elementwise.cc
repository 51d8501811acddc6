#include "api/call.h"
#include "ops/layers.h"

using namespace softhalf;

namespace {

softhalf_status Combine(const softhalf_context* context, const softhalf_binary_args* args,
                        Operator op, const BinaryBuffers& buffers) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Binary(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {buffers.a, buffers.b, buffers.y}));
  if (!check::IsEmpty(args->y)) SOFTHALF_AT_LEVEL(call, Binary)(call.context(), *args, op, buffers);
  return kOk;
}

}  // namespace

softhalf_status softhalf_add(const softhalf_context* context, const softhalf_binary_args* args,
                             const void* a, const void* b, void* y) {
  return Combine(context, args, Operator::kAdd, {a, b, y});
}

softhalf_status softhalf_multiply(const softhalf_context* context, const softhalf_binary_args* args,
                                  const void* a, const void* b, void* y) {
  return Combine(context, args, Operator::kMultiply, {a, b, y});
}

softhalf_status softhalf_scale(const softhalf_context* context, const softhalf_scale_args* args,
                               const void* x, void* y) {
  Call call;
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Scale(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {x, y}));
  if (check::IsEmpty(args->y)) return kOk;
  const float factor = args->scale;
  const softhalf_binary_args product = {sizeof product, args->flags, args->x, args->y,
                                        softhalf_matrix(SOFTHALF_FP32, 1, 1)};
  SOFTHALF_AT_LEVEL(call, Binary)(call.context(), product, Operator::kMultiply, {x, &factor, y});
  return kOk;
}

softhalf_status softhalf_row_sums(const softhalf_context* context, const softhalf_sums_args* args,
                                  const void* x, void* y) {
  Call call;
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::RowSums(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {x, y}));
  if (!check::IsEmpty(args->y)) SOFTHALF_AT_LEVEL(call, RowSums)(call.context(), *args, x, y);
  return kOk;
}

softhalf_status softhalf_column_sums(const softhalf_context* context,
                                     const softhalf_sums_args* args, const void* x, void* y) {
  Call call;
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::ColumnSums(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {x, y}));
  if (!check::IsEmpty(args->y)) SOFTHALF_AT_LEVEL(call, ColumnSums)(call.context(), *args, x, y);
  return kOk;
}
