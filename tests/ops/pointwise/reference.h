// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_POINTWISE_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_POINTWISE_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void pointwise(const softhalf_pointwise_args& args, const void* a, const void* b, const void* c,
               void* y);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_POINTWISE_REFERENCE_H_
