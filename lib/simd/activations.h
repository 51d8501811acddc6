// spec/activations.h on vectors. The compiler drops the half of a Point that a caller ignores.
#ifndef SOFTHALF_SIMD_ACTIVATIONS_H_
#define SOFTHALF_SIMD_ACTIVATIONS_H_

#include "simd/functions.h"
#include "softhalf/activation.h"
#include "spec/activations.h"

namespace softhalf::SOFTHALF_LEVEL {

struct Point {
  Floats value, slope;
};

struct Tail {
  Floats mass, density;
};

SOFTHALF_INLINE Floats TailStart(Floats x) {
  const Floats a = x & Pattern(SPEC_MAGNITUDE);
  return hn::IfThenElse(a > Splat(SPEC_TAIL_END), Splat(SPEC_TAIL_END), a);
}

SOFTHALF_INLINE Floats Reflect(Floats x, Floats lifted) {
  return hn::IfThenElse(x < Zeros(), lifted, Splat(SPEC_LIFTED_ONE) - lifted) * Splat(SPEC_UNLIFT);
}

SOFTHALF_INLINE Tail LogisticTail(Floats a) {
  const Floats odds = Exp(a ^ Pattern(SPEC_SIGN), SPEC_LIFT);
  const Floats below = Divide(Splat(SPEC_LIFTED_ONE), Splat(SPEC_LIFTED_ONE) + odds);
  return {odds * below, (odds * below) * below};
}

// slope * x + offset, never fused.
SOFTHALF_INLINE Floats Linear(float slope, Floats x, float offset) {
  return Splat(slope) * x + Splat(offset);
}

SOFTHALF_INLINE Tail GaussTail(Floats a) {
  const Floats bell = Exp((Splat(-0.5f) * a) * a, SPEC_LIFT);
  const Floats s = Divide(Splat(1), Linear(SPEC_GAUSS_STRETCH, a, 1));
  const Floats s2 = s * s;
  const Floats high = (Linear(SPEC_GAUSS_C9, s, SPEC_GAUSS_C8) * s + Splat(SPEC_GAUSS_C7)) * s2 +
                      Linear(SPEC_GAUSS_C6, s, SPEC_GAUSS_C5);
  const Floats low =
      Linear(SPEC_GAUSS_C4, s, SPEC_GAUSS_C3) * s2 + Linear(SPEC_GAUSS_C2, s, SPEC_GAUSS_C1);
  return {(high * (s2 * s2) + low) * (s * bell), Splat(SPEC_GAUSS_PEAK) * bell};
}

SOFTHALF_INLINE Tail GeluTanhTail(Floats a) {
  const Floats cubic = Splat(SPEC_GELU_CUBIC) * (a * a);
  const Tail tail = LogisticTail((cubic + Splat(SPEC_GELU_LINEAR)) * a);
  return {tail.mass, tail.density * Linear(3, cubic, SPEC_GELU_LINEAR)};
}

SOFTHALF_INLINE Point Weigh(Floats x, Floats a, Tail tail) {
  const Floats negative = (a * tail.mass) * Splat(-SPEC_UNLIFT);
  const Floats positive = x * ((Splat(SPEC_LIFTED_ONE) - tail.mass) * Splat(SPEC_UNLIFT));
  return {hn::IfThenElse(x < Zeros(), negative, positive),
          Reflect(x, tail.mass - a * tail.density)};
}

SOFTHALF_INLINE Point Tanh(Floats x, Floats a) {
  const Floats a2 = a * a;
  const Floats high = Linear(SPEC_TANH_C5, a2, SPEC_TANH_C4) * a2 + Splat(SPEC_TANH_C3);
  const Floats series = (high * a2 + Splat(SPEC_TANH_C2)) * a2 + Splat(SPEC_TANH_C1);
  const Tail tail = LogisticTail(a + a);
  const Floats magnitude =
      hn::IfThenElse(a < Splat(SPEC_TANH_SERIES_END), (series * a2 + Splat(1)) * a,
                     (Splat(0.5f * SPEC_LIFTED_ONE) - tail.mass) * Splat(2 * SPEC_UNLIFT));
  return {magnitude | (x & Pattern(SPEC_SIGN)), tail.density * Splat(4 * SPEC_UNLIFT)};
}

SOFTHALF_INLINE Point Activate(softhalf_function function, Floats x) {
  const Floats a = TailStart(x);
  switch (function) {
    case SOFTHALF_RELU: {
      const Floats value = hn::IfThenZeroElse(x <= Zeros(), x);
      return {value, hn::IfThenElse(x > Zeros(), Splat(1), value)};
    }
    case SOFTHALF_GELU:
      return Weigh(x, a, GaussTail(a));
    case SOFTHALF_GELU_TANH:
      return Weigh(x, a, GeluTanhTail(a));
    case SOFTHALF_SILU:
      return Weigh(x, a, LogisticTail(a));
    case SOFTHALF_SIGMOID: {
      const Tail tail = LogisticTail(a);
      return {Reflect(x, tail.mass), tail.density * Splat(SPEC_UNLIFT)};
    }
    default:
      return Tanh(x, a);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_ACTIVATIONS_H_
