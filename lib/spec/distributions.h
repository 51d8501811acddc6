// From the generator's words to the distributions of softhalf/random.h.
#ifndef SOFTHALF_SPEC_DISTRIBUTIONS_H_
#define SOFTHALF_SPEC_DISTRIBUTIONS_H_

#include "spec/elementary.h"
#include "spec/random.h"

// The radius comes from the first word, and the angle from the second, which needs no reduction.
SPEC_FUNCTION float spec_normal(spec_u32 first, spec_u32 second) {
  const float radius = spec_sqrt(-2.0f * spec_log(1.0f - spec_uniform(first)));
  const float angle = (spec_uniform(second << 2) - 0.5f) * SPEC_HALF_PI;
  return radius * spec_turned_sine(angle, second >> 30);
}

#define SPEC_FULL_WEIGHT 0x1p30f  // of the most likely token

SPEC_FUNCTION spec_u32 spec_token_weight(float logit, float largest, float temperature) {
  const float shifted = logit == largest ? 0.0f : spec_divide(logit - largest, temperature);
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): either neighbour serves
  return (spec_u32)(int)(spec_exp(shifted, 0) * SPEC_FULL_WEIGHT + 0.5f);
}

// top_p * total, rounded up, for a top_p that is rounded up to 24 bits.
SPEC_FUNCTION spec_u64 spec_share_of_weight(spec_u64 total, float top_p) {
  const spec_u64 share = spec_drop_threshold(top_p);
  return (total >> 24) * share + (((total & 0xFFFFFFu) * share + 0xFFFFFFu) >> 24);
}

#endif  // SOFTHALF_SPEC_DISTRIBUTIONS_H_
