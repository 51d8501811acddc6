// What other families use of the activations.
#ifndef SOFTHALF_OPS_ACTIVATION_ACTIVATION_H_
#define SOFTHALF_OPS_ACTIVATION_ACTIVATION_H_

#include "loops/spans.h"
#include "softhalf/activation.h"
#include "spec/activations.h"

namespace softhalf::SOFTHALF_LEVEL {

struct Function {
  softhalf_function name;
  float negative_slope = SPEC_NEGATIVE_SLOPE;
};

// y = function(x), times `up` if that is present.
void ActivateSpan(Function function, Source x, Source up, Target y, size_t count);

// Its backward pass. `dup` is present if `up` is.
void DifferentiateSpan(Function function, Source x, Source up, Source dy, Target dx, Target dup,
                       size_t count);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_ACTIVATION_ACTIVATION_H_
