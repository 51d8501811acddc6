/* Dynamic loss scaling, which keeps fp16 gradients in range, and gradient clipping.
 *
 * The rules of base.h apply, but each step of a formula here is an IEEE operation in double. */
#ifndef SOFTHALF_LOSS_SCALE_H_
#define SOFTHALF_LOSS_SCALE_H_

#include "softhalf/base.h"

SOFTHALF_BEGIN_C

/* Settings and state together: to resume training, restore `scale` and `finite_steps`. */
typedef struct softhalf_loss_scaler {
  size_t struct_size;
  double scale;                /* multiply the loss by this */
  double min_scale, max_scale; /* the floor and the cap: 2^-126 <= min <= scale <= max <= 2^127 */
  double growth_factor;        /* from 1 to 2^127 */
  double backoff_factor;       /* from 2^-126 to 1 */
  uint64_t growth_interval;    /* grow after this many finite steps in a row: at least 1 */
  uint64_t finite_steps;       /* since the last overflow or growth */
} softhalf_loss_scaler;

/* Starts at 2^16, halves on overflow down to 1, and doubles every 2000 steps up to 2^24. */
static inline softhalf_loss_scaler softhalf_loss_scaler_defaults(void) {
  softhalf_loss_scaler scaler = {sizeof scaler, 65536, 1, 16777216, 2, 0.5, 2000, 0};
  return scaler;
}

typedef int32_t softhalf_scaler_verdict;
enum {
  SOFTHALF_SCALER_STEP = 0, /* the gradients are finite: take the step */
  SOFTHALF_SCALER_SKIP = 1, /* skip the step; the scale has been lowered */
  /* Skip the step. The scale was at its floor already, so the model itself is overflowing. */
  SOFTHALF_SCALER_AT_FLOOR = 2
};

/* Call once a step with the softhalf_sum_squares of all gradients. If that is Inf or NaN, `scale`
 * is multiplied by backoff_factor, and after growth_interval finite steps by growth_factor, within
 * its floor and cap. So keep the value that the gradients were made with. */
SOFTHALF_API softhalf_status softhalf_loss_scaler_update(softhalf_loss_scaler* scaler,
                                                         double sum_squares,
                                                         softhalf_scaler_verdict* verdict);

/* The optimizer's gradient_scale that undoes `loss_scale` and clips the global norm to `max_norm`:
 *
 *   norm = sqrt(sum_squares) / loss_scale
 *   *gradient_scale = min(1, max_norm / (norm + 1e-6)) / loss_scale
 *
 * as in PyTorch's clip_grad_norm_. loss_scale is from 2^-126 to 2^127, and the others are not
 * negative. A max_norm of Inf does not clip. An Inf or NaN sum_squares is SOFTHALF_NON_FINITE. */
SOFTHALF_API softhalf_status softhalf_gradient_scale(double sum_squares, double loss_scale,
                                                     double max_norm, double* gradient_scale);

SOFTHALF_END_C

#endif /* SOFTHALF_LOSS_SCALE_H_ */
