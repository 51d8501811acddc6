// What other families use of reducing.
#ifndef SOFTHALF_OPS_REDUCTION_REDUCE_H_
#define SOFTHALF_OPS_REDUCTION_REDUCE_H_

#include "softhalf/reduction.h"

namespace softhalf::SOFTHALF_LEVEL {

// softhalf_reduce, for arguments that it would accept.
void ReduceTensor(const softhalf_context& context, const softhalf_reduce_args& args, const void* x,
                  void* y);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_REDUCTION_REDUCE_H_
