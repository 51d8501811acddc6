// Global average pooling, which needs no windows.
#ifndef SOFTHALF_OPS_POOLING_GLOBAL_H_
#define SOFTHALF_OPS_POOLING_GLOBAL_H_

#include "loops/walk.h"
#include "softhalf/pooling.h"

namespace softhalf::SOFTHALF_LEVEL {

// Each returns false, with nothing done, if the call is of another kind.
bool AverageGlobally(const softhalf_context& context, const softhalf_pooling_args& args,
                     const void* x, void* y);
bool SpreadGlobally(const softhalf_context& context, const softhalf_pooling_args& args,
                    const void* dy, void* dx);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_POOLING_GLOBAL_H_
