// The activation functions and their slopes. Their tests enforce the error limits
// that softhalf/activation.h states.
//
// The smooth ones follow from the upper tail of a symmetric distribution at |x|, which cancels
// nowhere. Tails are kept times 2^SPEC_LIFT, since x times a tail below 2^-126 can be above it.
#ifndef SOFTHALF_SPEC_ACTIVATIONS_H_
#define SOFTHALF_SPEC_ACTIVATIONS_H_

#include "spec/functions.h"

#define SPEC_LIFTED_ONE 0x1p64f
#define SPEC_TAIL_END 256.0f  // every tail is 0 here, and nothing has overflowed yet

#define SPEC_GELU_LINEAR 0x1.988454p+0f  // 2 sqrt(2 / pi)
#define SPEC_GELU_CUBIC 0x1.2444f2p-4f   // that times 0.044715
#define SPEC_GAUSS_PEAK 0x1.988454p-2f   // 1 / sqrt(2 pi)
#define SPEC_GAUSS_STRETCH 0.3125f
#define SPEC_TANH_SERIES_END 0.625f

// From tools/fit_polynomials.py.
#define SPEC_TANH_C1 (-0x1.555532p-2f)
#define SPEC_TANH_C2 0x1.110726p-3f
#define SPEC_TANH_C3 (-0x1.b83c5ap-5f)
#define SPEC_TANH_C4 0x1.522694p-6f
#define SPEC_TANH_C5 (-0x1.75e1aap-8f)
#define SPEC_GAUSS_C1 0x1.fe8816p-4f
#define SPEC_GAUSS_C2 0x1.009ddap-3f
#define SPEC_GAUSS_C3 0x1.b46042p-4f
#define SPEC_GAUSS_C4 0x1.e6773cp-4f
#define SPEC_GAUSS_C5 (-0x1.39fb5cp-5f)
#define SPEC_GAUSS_C6 0x1.8a4f0ap-3f
#define SPEC_GAUSS_C7 (-0x1.78d14ep-3f)
#define SPEC_GAUSS_C8 0x1.e9b856p-5f
#define SPEC_GAUSS_C9 (-0x1.5752f2p-8f)

typedef struct {
  float value, slope;
} spec_point;

// P(X > a) and the density at a, both lifted.
typedef struct {
  float mass, density;
} spec_tail;

// |x|, up to SPEC_TAIL_END. NaN stays NaN.
SPEC_FUNCTION float spec_tail_start(float x) {
  const float a = spec_float(spec_bits(x) & SPEC_MAGNITUDE);
  return a > SPEC_TAIL_END ? SPEC_TAIL_END : a;
}

// From a lifted value at -|x| to the value at x, of a function with f(x) + f(-x) = 1.
SPEC_FUNCTION float spec_reflect(float x, float lifted) {
  return (x < 0.0f ? lifted : SPEC_LIFTED_ONE - lifted) * SPEC_UNLIFT;
}

SPEC_FUNCTION spec_tail spec_logistic_tail(float a) {
  const float odds = spec_exp(-a, SPEC_LIFT);
  const float below = spec_divide(SPEC_LIFTED_ONE, SPEC_LIFTED_ONE + odds);
  const spec_tail tail = {odds * below, (odds * below) * below};
  return tail;
}

// Below this the tail is exactly a half. An ulp less would make GELU(2^-125) subnormal, and some
// CPUs would flush it.
#define SPEC_GAUSS_FLAT 0x1p-30f

// exp(-a^2 / 2) times a polynomial in 1 / (1 + stretch * a).
SPEC_FUNCTION spec_tail spec_gauss_tail(float a) {
  const float bell = spec_exp((-0.5f * a) * a, SPEC_LIFT);
  const float s = spec_divide(1.0f, SPEC_GAUSS_STRETCH * a + 1.0f);
  const float s2 = s * s;
  const float high = ((SPEC_GAUSS_C9 * s + SPEC_GAUSS_C8) * s + SPEC_GAUSS_C7) * s2 +
                     (SPEC_GAUSS_C6 * s + SPEC_GAUSS_C5);
  const float low = (SPEC_GAUSS_C4 * s + SPEC_GAUSS_C3) * s2 + (SPEC_GAUSS_C2 * s + SPEC_GAUSS_C1);
  const float mass = (high * (s2 * s2) + low) * (s * bell);
  const spec_tail tail = {a < SPEC_GAUSS_FLAT ? 0.5f * SPEC_LIFTED_ONE : mass,
                          SPEC_GAUSS_PEAK * bell};
  return tail;
}

// x P(X < x), given the tail at a = spec_tail_start(x).
SPEC_FUNCTION spec_point spec_weigh(float x, float a, spec_tail tail) {
  const float value =
      x < 0.0f ? (a * tail.mass) * -SPEC_UNLIFT : x * ((SPEC_LIFTED_ONE - tail.mass) * SPEC_UNLIFT);
  const spec_point point = {value, spec_reflect(x, tail.mass - a * tail.density)};
  return point;
}

SPEC_FUNCTION spec_point spec_relu(float x) {
  const float value = x <= 0.0f ? 0.0f : x;
  const spec_point point = {value, x > 0.0f ? 1.0f : value};
  return point;
}

#define SPEC_NEGATIVE_SLOPE 0.01f  // of leaky ReLU, unless a call gives another

// `inner` between the two corners, 0 up to the first, and `outer` from the second on. NaN stays.
SPEC_FUNCTION float spec_between(float x, float low, float high, float inner, float outer) {
  return x <= low ? 0.0f : x >= high ? outer : x < high ? inner : x;
}

SPEC_FUNCTION spec_point spec_relu6(float x) {
  const spec_point point = {spec_between(x, 0.0f, 6.0f, x, 6.0f),
                            spec_between(x, 0.0f, 6.0f, 1.0f, 0.0f)};
  return point;
}

SPEC_FUNCTION spec_point spec_leaky_relu(float x, float slope) {
  const spec_point point = {x > 0.0f ? x : slope * x, x > 0.0f ? 1.0f : x <= 0.0f ? slope : x};
  return point;
}

SPEC_FUNCTION spec_point spec_hardsigmoid(float x) {
  const spec_point point = {spec_divide(spec_relu6(x + 3.0f).value, 6.0f),
                            spec_between(x, -3.0f, 3.0f, 1.0f / 6, 0.0f)};
  return point;
}

SPEC_FUNCTION spec_point spec_hardswish(float x) {
  const spec_point point = {(x < -3.0f ? -3.0f : x) * spec_hardsigmoid(x).value,
                            spec_between(x, -3.0f, 3.0f, (1.0f / 3) * x + 0.5f, 1.0f)};
  return point;
}

SPEC_FUNCTION spec_point spec_gelu(float x) {
  const float a = spec_tail_start(x);
  return spec_weigh(x, a, spec_gauss_tail(a));
}

// (1 + tanh u) / 2 is the sigmoid of 2 u.
SPEC_FUNCTION spec_point spec_gelu_tanh(float x) {
  const float a = spec_tail_start(x);
  const float cubic = SPEC_GELU_CUBIC * (a * a);
  spec_tail tail = spec_logistic_tail((cubic + SPEC_GELU_LINEAR) * a);
  tail.density *= 3.0f * cubic + SPEC_GELU_LINEAR;
  return spec_weigh(x, a, tail);
}

SPEC_FUNCTION spec_point spec_silu(float x) {
  const float a = spec_tail_start(x);
  return spec_weigh(x, a, spec_logistic_tail(a));
}

SPEC_FUNCTION spec_point spec_sigmoid(float x) {
  const spec_tail tail = spec_logistic_tail(spec_tail_start(x));
  const spec_point point = {spec_reflect(x, tail.mass), tail.density * SPEC_UNLIFT};
  return point;
}

// 1 - 2 sigmoid(-2 |x|), or an odd polynomial near 0, where that would cancel.
SPEC_FUNCTION spec_point spec_tanh(float x) {
  const float a = spec_tail_start(x);
  const float a2 = a * a;
  const float series =
      (((SPEC_TANH_C5 * a2 + SPEC_TANH_C4) * a2 + SPEC_TANH_C3) * a2 + SPEC_TANH_C2) * a2 +
      SPEC_TANH_C1;
  const spec_tail tail = spec_logistic_tail(a + a);
  const float magnitude = a < SPEC_TANH_SERIES_END
                              ? (series * a2 + 1.0f) * a
                              : (0.5f * SPEC_LIFTED_ONE - tail.mass) * (2.0f * SPEC_UNLIFT);
  const spec_point point = {spec_float(spec_bits(magnitude) | (spec_bits(x) & SPEC_SIGN)),
                            tail.density * (4.0f * SPEC_UNLIFT)};
  return point;
}

#endif  // SOFTHALF_SPEC_ACTIVATIONS_H_
