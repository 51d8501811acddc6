// Sums of rows and of columns on a GPU.
#include "ops/sums/gpu.h"
#include "gpu/run.h"
#include "ops/sums/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanRowSums(Plan& plan, const softhalf_sums_args& args, const Tensors<op::RowSums>& t) {
  const gpu_shape shape = ShapeOf(args.x, args.flags);
  const RowWork rows = EachRow(plan, Kernel::row_sums, shape.all_rows, shape.cols, kLightCost);
  plan.Add(Kernel::row_sums, {t.x, t.y}, gpu_sums_job{shape, rows.teams}, rows.work);
}

void PlanColumnSums(Plan& plan, const softhalf_sums_args& args, const Tensors<op::ColumnSums>& t) {
  AddColumnSums(plan, ShapeOf(args.x, args.flags), Narrow(args.y.batch), t.x, t.y);
}

}  // namespace

softhalf_status softhalf_gpu_row_sums(softhalf_gpu* gpu, const softhalf_sums_args* args,
                                      softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::RowSums>(gpu, args, {x, y}, PlanRowSums);
}

softhalf_status softhalf_gpu_column_sums(softhalf_gpu* gpu, const softhalf_sums_args* args,
                                         softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::ColumnSums>(gpu, args, {x, y}, PlanColumnSums);
}
