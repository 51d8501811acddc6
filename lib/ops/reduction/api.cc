#include "core/run.h"
#include "ops/reduction/op.h"

using namespace softhalf;

softhalf_status softhalf_reduce(const softhalf_context* context, const softhalf_reduce_args* args,
                                const void* x, void* y) {
  return Run(context, args, op::Reduce{{x, y}});
}

softhalf_status softhalf_cumulative_sum(const softhalf_context* context,
                                        const softhalf_axis_args* args, const void* x, void* y) {
  return Run(context, args, op::CumulativeSum{{x, y}});
}

softhalf_status softhalf_scatter_add(const softhalf_context* context,
                                     const softhalf_scatter_add_args* args, const void* x,
                                     const void* indices, void* y) {
  return Run(context, args, op::ScatterAdd{{x, indices, y}});
}

softhalf_status softhalf_scatter_add_workspace(const softhalf_scatter_add_args* args,
                                               size_t threads, softhalf_workspace_size* size) {
  return Query<op::ScatterAdd>(args, threads, size);
}
