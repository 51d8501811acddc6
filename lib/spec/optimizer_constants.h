// From the caller's hyperparameters to the constants of a step. This needs double, so it runs on
// the host for every port.
#ifndef SOFTHALF_SPEC_OPTIMIZER_CONSTANTS_H_
#define SOFTHALF_SPEC_OPTIMIZER_CONSTANTS_H_

#include "softhalf/optimizer.h"
#include "spec/optimizer.h"

// 1 - beta^step, by squaring and multiplying. It works on the complements themselves, which neither
// underflow at a large step nor cancel for a beta near 1.
SPEC_FUNCTION double spec_bias_correction(double beta, spec_u64 step) {
  double result = 0;
  for (double power = 1 - beta; step != 0; step >>= 1) {
    if ((step & 1) != 0) result += power * (1 - result);
    power += power * (1 - power);
  }
  return result;
}

SPEC_FUNCTION spec_step spec_step_constants(const softhalf_optimizer_args* args) {
  spec_step step = {(float)args->gradient_scale, 0, 0, 0, 1, 0, 0, 0, 0, 0};
  if (args->algorithm == SOFTHALF_ADAMW) {
    step.decoupled_decay = (float)(args->learning_rate * args->weight_decay);
  } else {
    step.coupled_decay = (float)args->weight_decay;
  }
  if (args->algorithm == SOFTHALF_SGD) {
    if (args->step > 1) {
      step.keep1 = (float)args->momentum;
      step.gain1 = (float)(1 - args->dampening);
    }
    step.step_size = (float)args->learning_rate;
    if ((args->flags & SOFTHALF_NESTEROV) != 0) step.look_ahead = (float)args->momentum;
    return step;
  }
  step.keep1 = (float)args->beta1;
  step.gain1 = (float)(1 - args->beta1);
  step.keep2 = (float)args->beta2;
  step.gain2 = (float)(1 - args->beta2);
  // Both sides of Adam's fraction are multiplied by sqrt(c2), which takes it out of the loop.
  const float root = spec_sqrt((float)spec_bias_correction(args->beta2, args->step));
  const float correction1 = (float)spec_bias_correction(args->beta1, args->step);
  step.step_size = (float)args->learning_rate * spec_divide(root, correction1);
  step.epsilon = (float)args->epsilon * root;
  return step;
}

#endif  // SOFTHALF_SPEC_OPTIMIZER_CONSTANTS_H_
