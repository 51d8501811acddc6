// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_CONVOLUTION_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_CONVOLUTION_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void convolution(const softhalf_convolution_args& args, const void* x, const void* weights,
                 const void* bias, const void* residual, void* y);
// Its packed weights are dense ones.
void convolution_pack(const softhalf_convolution_args& args, const void* weights, void* packed,
                      size_t packed_bytes);
void convolution_backward(const softhalf_convolution_backward_args& args, const void* x,
                          const void* weights, const void* dy, void* dx, void* dweights,
                          void* dbias);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_CONVOLUTION_REFERENCE_H_
