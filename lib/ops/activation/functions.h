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

SOFTHALF_INLINE Floats ShareBelow(Floats odds) {
  return Divide(Splat(SPEC_LIFTED_ONE), Splat(SPEC_LIFTED_ONE) + odds);
}

SOFTHALF_INLINE Tail LogisticTail(Floats odds, Floats below) {
  return {odds * below, (odds * below) * below};
}

SOFTHALF_INLINE Tail LogisticTail(Floats odds) { return LogisticTail(odds, ShareBelow(odds)); }

SOFTHALF_INLINE Floats GaussArgument(Floats a) {
  return Divide(Splat(1), Linear(SPEC_GAUSS_STRETCH, a, 1));
}

SOFTHALF_INLINE Tail GaussTail(Floats a, Floats s, Floats bell) {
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

SOFTHALF_INLINE Tail GeluTanhTail(Floats a, Tail tail) {
  return {tail.mass, tail.density * Linear(3, Cubic(a), SPEC_GELU_LINEAR)};
}

// x * -SPEC_UNLIFT, for a finite x that is not negative. A subnormal product would be slow, so a
// sum rounds such an x at the same place. Doubling the others gives all patterns one offset.
SOFTHALF_INLINE Floats NegativeUnlifted(Floats x) {
  if (kLanes == 1) return x * Splat(-SPEC_UNLIFT);
  const Floats least_normal = Splat(0x1p-62f);
  return AsFloats(AsBits(x + hn::Max(x, least_normal)) +
                  (SplatBits(SPEC_SIGN) - AsBits(least_normal)));
}

SOFTHALF_INLINE Point Weigh(Floats x, Floats a, Tail tail) {
  const Floats positive = x * ((Splat(SPEC_LIFTED_ONE) - tail.mass) * Splat(SPEC_UNLIFT));
  return {hn::IfThenElse(x < Zeros(), NegativeUnlifted(a * tail.mass), positive),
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

// The one quotient that a function takes.
SOFTHALF_INLINE Floats Quotient(softhalf_function function, Floats a, Floats exponential) {
  return function == SOFTHALF_GELU ? GaussArgument(a) : ShareBelow(exponential);
}

SOFTHALF_INLINE Point FinishActivation(softhalf_function function, Floats x, Floats exponential,
                                       Floats quotient) {
  const Floats a = TailStart(x);
  if (function == SOFTHALF_GELU) return Weigh(x, a, GaussTail(a, quotient, exponential));
  const Tail tail = LogisticTail(exponential, quotient);
  switch (function) {
    case SOFTHALF_GELU_TANH:
      return Weigh(x, a, GeluTanhTail(a, tail));
    case SOFTHALF_SILU:
      return Weigh(x, a, tail);
    case SOFTHALF_SIGMOID:
      return {Reflect(x, tail.mass), tail.density * Splat(SPEC_UNLIFT)};
    default:
      return Tanh(x, a, tail);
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

// A strip on its way through a function. Only a smooth one has the other two.
struct Activating {
  Strip x, exponentials, quotients;
};

SOFTHALF_INLINE void StartSmooth(softhalf_function function, Activating& strip) {
  const Strip a = Map([](Floats any) SOFTHALF_INLINE_LAMBDA { return TailStart(any); }, strip.x);
  Strip e = Map([&](Floats start) SOFTHALF_INLINE_LAMBDA { return Exponent(function, start); }, a);
  ExpEach<true>(e.vectors, spec_exp_floor(SPEC_LIFT), SPEC_LIFT);
  strip.exponentials = e;
  strip.quotients =
      Map([&](auto... both) SOFTHALF_INLINE_LAMBDA { return Quotient(function, both...); }, a, e);
}

SOFTHALF_INLINE Points Activate(softhalf_function chosen, float negative_slope,
                                const Activating& strip) {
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
        return Piecewise(function, negative_slope, strip.x.vectors[v]);
      });
    }
    keep([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      return FinishActivation(function, strip.x.vectors[v], strip.exponentials.vectors[v],
                              strip.quotients.vectors[v]);
    });
  });
  return points;
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_ACTIVATION_FUNCTIONS_H_
