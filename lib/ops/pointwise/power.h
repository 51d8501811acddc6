#ifndef SOFTHALF_OPS_POINTWISE_POWER_H_
#define SOFTHALF_OPS_POINTWISE_POWER_H_

#include "simd/strips.h"

namespace softhalf::SOFTHALF_LEVEL {

// spec_pow on a strip. It is a function of its own, since its doubles need all the registers.
void Power(float (&bases)[kStrip], const float (&exponents)[kStrip]);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_POINTWISE_POWER_H_
