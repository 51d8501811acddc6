// spec/activations.h on vectors. The compiler drops the half of a Point that a caller ignores.
#ifndef SOFTHALF_OPS_ACTIVATION_FUNCTIONS_H_
#define SOFTHALF_OPS_ACTIVATION_FUNCTIONS_H_

#include "simd/functions.h"
#include "simd/strips.h"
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
  return NotAbove(x & Pattern(SPEC_MAGNITUDE), Splat(SPEC_TAIL_END));
}

SOFTHALF_INLINE Floats Reflect(Floats x, Floats lifted) {
  return hn::IfThenElse(x < Zeros(), lifted, Splat(SPEC_LIFTED_ONE) - lifted) * Splat(SPEC_UNLIFT);
}

SOFTHALF_INLINE Tail LogisticTail(Floats odds) {
  const Floats below = Divide(Splat(SPEC_LIFTED_ONE), Splat(SPEC_LIFTED_ONE) + odds);
  return {odds * below, (odds * below) * below};
}

SOFTHALF_INLINE Tail GaussTail(Floats a, Floats bell) {
  const Floats s = Divide(Splat(1), Linear(SPEC_GAUSS_STRETCH, a, 1));
  const Floats s2 = s * s;
  const Floats high = (Linear(SPEC_GAUSS_C9, s, SPEC_GAUSS_C8) * s + Splat(SPEC_GAUSS_C7)) * s2 +
                      Linear(SPEC_GAUSS_C6, s, SPEC_GAUSS_C5);
  const Floats low =
      Linear(SPEC_GAUSS_C4, s, SPEC_GAUSS_C3) * s2 + Linear(SPEC_GAUSS_C2, s, SPEC_GAUSS_C1);
  const Floats mass = (high * (s2 * s2) + low) * (s * bell);
  return {hn::IfThenElse(a < Splat(SPEC_GAUSS_FLAT), Splat(0.5f * SPEC_LIFTED_ONE), mass),
          Splat(SPEC_GAUSS_PEAK) * bell};
}

SOFTHALF_INLINE Floats Cubic(Floats a) { return Splat(SPEC_GELU_CUBIC) * (a * a); }

SOFTHALF_INLINE Tail GeluTanhTail(Floats a, Floats odds) {
  const Tail tail = LogisticTail(odds);
  return {tail.mass, tail.density * Linear(3, Cubic(a), SPEC_GELU_LINEAR)};
}

SOFTHALF_INLINE Point Weigh(Floats x, Floats a, Tail tail) {
  // The factors are chosen first, so that no product is subnormal, and slow, only to be dropped.
  const Mask is_negative = x < Zeros();
  const Floats below = (Splat(SPEC_LIFTED_ONE) - tail.mass) * Splat(SPEC_UNLIFT);
  return {hn::IfThenElse(is_negative, a * tail.mass, x) *
              hn::IfThenElse(is_negative, Splat(-SPEC_UNLIFT), below),
          Reflect(x, tail.mass - a * tail.density)};
}

SOFTHALF_INLINE Point Tanh(Floats x, Floats a, Tail tail) {
  const Floats a2 = a * a;
  const Floats high = Linear(SPEC_TANH_C5, a2, SPEC_TANH_C4) * a2 + Splat(SPEC_TANH_C3);
  const Floats series = (high * a2 + Splat(SPEC_TANH_C2)) * a2 + Splat(SPEC_TANH_C1);
  const Floats magnitude =
      hn::IfThenElse(a < Splat(SPEC_TANH_SERIES_END), (series * a2 + Splat(1)) * a,
                     (Splat(0.5f * SPEC_LIFTED_ONE) - tail.mass) * Splat(2 * SPEC_UNLIFT));
  return {magnitude | (x & Pattern(SPEC_SIGN)), tail.density * Splat(4 * SPEC_UNLIFT)};
}

SOFTHALF_INLINE Floats Relu(Floats x) { return hn::IfThenZeroElse(x <= Zeros(), x); }
SOFTHALF_INLINE Floats Relu6(Floats x) { return NotAbove(Relu(x), Splat(6)); }

SOFTHALF_INLINE Floats Between(Floats x, float low, float high, Floats inner, float outer) {
  const Floats upper = hn::IfThenElse(x < Splat(high), inner, x);
  return hn::IfThenZeroElse(x <= Splat(low), hn::IfThenElse(x >= Splat(high), Splat(outer), upper));
}

SOFTHALF_INLINE Floats Hardsigmoid(Floats x) {
  // The sum is never -0, so a maximum is ReLU.
  return Divide(NotAbove(NotBelow(x + Splat(3), Zeros()), Splat(6)), Splat(6));
}

constexpr bool IsSmooth(softhalf_function function) {
  return function > SOFTHALF_RELU && function <= SOFTHALF_TANH;
}

SOFTHALF_INLINE Point Piecewise(softhalf_function function, float negative_slope, Floats x) {
  switch (function) {
    case SOFTHALF_RELU:
      return {Relu(x), hn::IfThenElse(x > Zeros(), Splat(1), Relu(x))};
    case SOFTHALF_RELU6:
      return {Relu6(x), Between(x, 0, 6, Splat(1), 0)};
    case SOFTHALF_LEAKY_RELU: {
      const Floats slope = Splat(negative_slope);
      return {hn::IfThenElse(x > Zeros(), x, slope * x),
              hn::IfThenElse(x > Zeros(), Splat(1), hn::IfThenElse(x <= Zeros(), slope, x))};
    }
    case SOFTHALF_HARDSIGMOID:
      return {Hardsigmoid(x), Between(x, -3, 3, Splat(1.0f / 6), 0)};
    default:
      return {NotBelow(x, Splat(-3)) * Hardsigmoid(x),
              Between(x, -3, 3, Linear(1.0f / 3, x, 0.5f), 1)};
  }
}

// The argument of the one exponential that a function takes.
SOFTHALF_INLINE Floats Exponent(softhalf_function function, Floats a) {
  if (function == SOFTHALF_GELU) return (Splat(-0.5f) * a) * a;
  if (function == SOFTHALF_GELU_TANH) a = (Cubic(a) + Splat(SPEC_GELU_LINEAR)) * a;
  return (function == SOFTHALF_TANH ? a + a : a) ^ Pattern(SPEC_SIGN);
}

SOFTHALF_INLINE Point FinishActivation(softhalf_function function, Floats x, Floats a,
                                       Floats exponential) {
  switch (function) {
    case SOFTHALF_GELU:
      return Weigh(x, a, GaussTail(a, exponential));
    case SOFTHALF_GELU_TANH:
      return Weigh(x, a, GeluTanhTail(a, exponential));
    case SOFTHALF_SILU:
      return Weigh(x, a, LogisticTail(exponential));
    case SOFTHALF_SIGMOID: {
      const Tail tail = LogisticTail(exponential);
      return {Reflect(x, tail.mass), tail.density * Splat(SPEC_UNLIFT)};
    }
    default:
      return Tanh(x, a, LogisticTail(exponential));
  }
}

// Calls body(function), with a constant unless code size comes first.
template <softhalf_function kFirst = SOFTHALF_RELU, class Body>
SOFTHALF_INLINE void WithFunction(softhalf_function function, const Body& body) {
  if constexpr (SOFTHALF_COMPACT) {
    body(function);
  } else if constexpr (kFirst == SOFTHALF_HARDSWISH) {
    body(Constant<kFirst>());
  } else {
    function == kFirst ? body(Constant<kFirst>()) : WithFunction<kFirst + 1>(function, body);
  }
}

struct Points {
  Strip values, slopes;
};

// For a smooth function.
SOFTHALF_INLINE void FindExponentials(softhalf_function function, const Strip* x, size_t strips,
                                      Strip* to) {
  for (size_t i = 0; i < strips; ++i) {
    Strip e =
        Map([&](Floats any) SOFTHALF_INLINE_LAMBDA { return Exponent(function, TailStart(any)); },
            x[i]);
    ExpEach<true>(e.vectors, spec_exp_floor(SPEC_LIFT), SPEC_LIFT);
    to[i] = e;
  }
}

// Only a smooth function reads `exponentials`.
SOFTHALF_INLINE Points Activate(softhalf_function chosen, float negative_slope, const Strip& x,
                                const Strip& exponentials) {
  Points points;
  const auto keep = [&](const auto& point_at) SOFTHALF_INLINE_LAMBDA {
    ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      const Point point = point_at(v);
      points.values.vectors[v] = point.value;
      points.slopes.vectors[v] = point.slope;
    });
  };
  WithFunction(chosen, [&](auto function) SOFTHALF_INLINE_LAMBDA {
    if (!IsSmooth(function)) {
      return keep([&](size_t v) SOFTHALF_INLINE_LAMBDA {
        return Piecewise(function, negative_slope, x.vectors[v]);
      });
    }
    keep([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      return FinishActivation(function, x.vectors[v], TailStart(x.vectors[v]),
                              exponentials.vectors[v]);
    });
  });
  return points;
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_ACTIVATION_FUNCTIONS_H_
