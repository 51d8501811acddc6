// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_OPTIMIZER_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_OPTIMIZER_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void optimizer_step(const softhalf_optimizer_args& args, void* weights, const void* gradients,
                    void* moment1, void* moment2, void* extra);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_OPTIMIZER_REFERENCE_H_
