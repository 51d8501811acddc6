// What other families use of the activations.
#ifndef SOFTHALF_OPS_ACTIVATION_ACTIVATION_H_
#define SOFTHALF_OPS_ACTIVATION_ACTIVATION_H_

#include "loops/spans.h"
#include "softhalf/activation.h"

namespace softhalf::SOFTHALF_LEVEL {

// y = function(x), times `up` if that is present.
void ActivateSpan(softhalf_function function, Source x, Source up, Target y, size_t count);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_ACTIVATION_ACTIVATION_H_
