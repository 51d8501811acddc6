#include "core/run.h"
#include "ops/sums/op.h"

using namespace softhalf;

softhalf_status softhalf_row_sums(const softhalf_context* context, const softhalf_sums_args* args,
                                  const void* x, void* y) {
  return Run(context, args, op::RowSums{x, y});
}

softhalf_status softhalf_column_sums(const softhalf_context* context,
                                     const softhalf_sums_args* args, const void* x, void* y) {
  return Run(context, args, op::ColumnSums{x, y});
}
