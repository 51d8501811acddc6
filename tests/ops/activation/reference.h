// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_ACTIVATION_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_ACTIVATION_REFERENCE_H_

#include "reference/loops.h"
#include "spec/activations.h"

namespace reference {

spec_point Activate(softhalf_function function, float negative_slope, float x);

void activation(const softhalf_activation_args& args, const void* x, const void* up, void* y);
void activation_backward(const softhalf_activation_backward_args& args, const void* x,
                         const void* up, const void* dy, void* dx, void* dup);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_ACTIVATION_REFERENCE_H_
