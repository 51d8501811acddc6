// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_TENSOR_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_TENSOR_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void copy(const softhalf_copy_args& args, const void* x, void* y);
void pad(const softhalf_pad_args& args, const void* x, void* y);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_TENSOR_REFERENCE_H_
