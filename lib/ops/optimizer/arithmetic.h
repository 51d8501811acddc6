// spec/optimizer.h on vectors.
#ifndef SOFTHALF_OPS_OPTIMIZER_ARITHMETIC_H_
#define SOFTHALF_OPS_OPTIMIZER_ARITHMETIC_H_

#include "simd/vector.h"
#include "spec/optimizer.h"

namespace softhalf::SOFTHALF_LEVEL {

// As an integer test, which keeps the vector units free.
SOFTHALF_INLINE bool IsNonzero(float x) { return (spec_bits(x) & SPEC_MAGNITUDE) != 0; }

SOFTHALF_INLINE Floats NextMoment1(const spec_step& step, Floats moment, Floats gradient) {
  return Splat(step.keep1) * moment + Splat(step.gain1) * gradient;
}

SOFTHALF_INLINE Floats NextMoment2(const spec_step& step, Floats moment, Floats gradient) {
  return Splat(step.keep2) * moment + (Splat(step.gain2) * gradient) * gradient;
}

// spec_adam_change, given the square root of the second moment.
SOFTHALF_INLINE Floats AdamChange(const spec_step& step, Floats weight, Floats moment1,
                                  Floats root) {
  const Floats change = Divide(Splat(step.step_size) * moment1, root + Splat(step.epsilon));
  return IsNonzero(step.decoupled_decay) ? change + Splat(step.decoupled_decay) * weight : change;
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_OPTIMIZER_ARITHMETIC_H_
