// What other families use of copying.
#ifndef SOFTHALF_OPS_TENSOR_COPY_H_
#define SOFTHALF_OPS_TENSOR_COPY_H_

#include "softhalf/tensor.h"

namespace softhalf::SOFTHALF_LEVEL {

// softhalf_copy, for arguments that it would accept.
void CopyTensor(const softhalf_context& context, const softhalf_tensor& from, const void* x,
                const softhalf_tensor& to, void* y);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_TENSOR_COPY_H_
