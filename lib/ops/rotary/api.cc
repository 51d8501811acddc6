#include "core/run.h"
#include "ops/rotary/op.h"

using namespace softhalf;

softhalf_status softhalf_rotary_table(const softhalf_context* context,
                                      const softhalf_rotary_table_args* args,
                                      const double* frequencies, float* table) {
  return Run(context, args, op::RotaryTable{frequencies, table});
}

softhalf_status softhalf_rotary(const softhalf_context* context, const softhalf_rotary_args* args,
                                const void* x, const float* table, const void* positions, void* y) {
  return Run(context, args, op::Rotary{x, table, positions, y, false});
}

softhalf_status softhalf_rotary_backward(const softhalf_context* context,
                                         const softhalf_rotary_args* args, const void* dy,
                                         const float* table, const void* positions, void* dx) {
  return Run(context, args, op::Rotary{dy, table, positions, dx, true});
}
