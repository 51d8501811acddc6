// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_REDUCTION_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_REDUCTION_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void reduce(const softhalf_reduce_args& args, const void* x, void* y);
void cumulative_sum(const softhalf_axis_args& args, const void* x, void* y);
void scatter_add(const softhalf_scatter_add_args& args, const void* x, const void* indices,
                 void* y);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_REDUCTION_REFERENCE_H_
