#include "api/call.h"
#include "ops/layers.h"

using namespace softhalf;

namespace {

softhalf_status CheckPositions(const softhalf_rotary_args& args, const void* positions) {
  if (args.position_dtype == SOFTHALF_NONE) return kOk;
  for (size_t i = 0; i < args.x.batch * args.x.rows; ++i) {
    const int64_t position = IndexAt(args.position_dtype, positions, i);
    SOFTHALF_REQUIRE(IsIndexBelow(position, args.table.rows - args.first_position),
                     SOFTHALF_BAD_VALUE, "positions: one is negative, or beyond the table");
  }
  return kOk;
}

softhalf_status Rotate(const softhalf_context* context, const softhalf_rotary_args* args,
                       Direction direction, const RotaryBuffers& buffers) {
  Call call;
  check::Operand operands[4];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Rotary(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands,
                              {buffers.x, buffers.table, buffers.positions, buffers.y}));
  SOFTHALF_TRY(CheckPositions(*args, buffers.positions));
  if (check::IsEmpty(args->y)) return kOk;
  SOFTHALF_AT_LEVEL(call, Rotary)(call.context(), *args, direction, buffers);
  return kOk;
}

}  // namespace

softhalf_status softhalf_rotary_table(const softhalf_context* context,
                                      const softhalf_rotary_table_args* args,
                                      const double* frequencies, float* table) {
  Call call;
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::RotaryTable(args, operands));
  if (frequencies == nullptr) operands[0].bytes = 0;
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {frequencies, table}));
  for (size_t i = 0; frequencies != nullptr && i < args->table.cols / 2; ++i) {
    SOFTHALF_REQUIRE(check::Within(frequencies[i], 0, 1), SOFTHALF_BAD_VALUE,
                     "frequencies: each must be from 0 to 1");
  }
  if (check::IsEmpty(args->table)) return kOk;
  SOFTHALF_AT_LEVEL(call, RotaryTable)(call.context(), *args, frequencies, table);
  return kOk;
}

softhalf_status softhalf_rotary(const softhalf_context* context, const softhalf_rotary_args* args,
                                const void* x, const float* table, const void* positions, void* y) {
  return Rotate(context, args, Direction::kForward, {x, table, positions, y});
}

softhalf_status softhalf_rotary_backward(const softhalf_context* context,
                                         const softhalf_rotary_args* args, const void* dy,
                                         const float* table, const void* positions, void* dx) {
  return Rotate(context, args, Direction::kBackward, {dy, table, positions, dx});
}
