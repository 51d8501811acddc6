// The arithmetic of one optimizer step on one parameter.
#ifndef SOFTHALF_SPEC_OPTIMIZER_H_
#define SOFTHALF_SPEC_OPTIMIZER_H_

#include "spec/dialect.h"

// The hyperparameters as the step uses them. See optimizer_constants.h.
typedef struct {
  float gradient_scale;
  float coupled_decay;    // joins the gradient
  float decoupled_decay;  // joins the change of the weight
  float keep1, gain1;     // moment = keep * moment + gain * news
  float keep2, gain2;
  float step_size, epsilon;
  float look_ahead;  // Nesterov's momentum
} spec_step;

SPEC_FUNCTION float spec_step_gradient(const spec_step* step, float gradient, float weight) {
  const float scaled = step->gradient_scale * gradient;
  return step->coupled_decay != 0.0f ? scaled + step->coupled_decay * weight : scaled;
}

SPEC_FUNCTION float spec_step_moment1(const spec_step* step, float moment, float gradient) {
  return step->keep1 * moment + step->gain1 * gradient;
}

SPEC_FUNCTION float spec_step_moment2(const spec_step* step, float moment, float gradient) {
  return step->keep2 * moment + (step->gain2 * gradient) * gradient;
}

// What to subtract from the weight. The moments are the new ones, before they are cut or rounded.

SPEC_FUNCTION float spec_adam_change(const spec_step* step, float weight, float moment1,
                                     float moment2) {
  const float change = spec_divide(step->step_size * moment1, spec_sqrt(moment2) + step->epsilon);
  return step->decoupled_decay != 0.0f ? change + step->decoupled_decay * weight : change;
}

SPEC_FUNCTION float spec_sgd_change(const spec_step* step, float gradient, float moment) {
  const float direction = step->look_ahead != 0.0f ? gradient + step->look_ahead * moment : moment;
  return step->step_size * direction;
}

#endif  // SOFTHALF_SPEC_OPTIMIZER_H_
