// The loops are compiled for each function but not for each type, since beside an exponential a
// branch on the type costs little.
#include "ops/spans.h"
#include "simd/activations.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kCost = 4;

// Calls body(function), with a constant unless code size comes first.
template <softhalf_function kFirst = SOFTHALF_RELU, class Body>
SOFTHALF_INLINE void WithFunction(softhalf_function function, const Body& body) {
  if constexpr (SOFTHALF_COMPACT) {
    body(function);
  } else if (function == kFirst) {
    body(Constant<kFirst>());
  } else if constexpr (kFirst < SOFTHALF_TANH) {
    WithFunction<kFirst + 1>(function, body);
  }
}

void ForwardSpan(softhalf_function chosen, const Source x, const Source up, const Target y,
                 size_t count) {
  WithFunction(chosen, [&](auto function) SOFTHALF_INLINE_LAMBDA {
    StoreEach(y.dtype, y.data, count, Flushes(y.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Floats f = Activate(function, Load(x.dtype, x.data, i, lanes)).value;
                return up.dtype == SOFTHALF_NONE ? f : f * Load(up.dtype, up.data, i, lanes);
              });
  });
}

void BackwardSpan(softhalf_function chosen, const Source x, const Source up, const Source dy,
                  const Target dx, const Target dup, size_t count) {
  WithFunction(chosen, [&](auto function) SOFTHALF_INLINE_LAMBDA {
    StoreEach(dx.dtype, dx.data, count, Flushes(dx.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Point f = Activate(function, Load(x.dtype, x.data, i, lanes));
                const Floats g = Load(dy.dtype, dy.data, i, lanes);
                if (up.dtype == SOFTHALF_NONE) return g * f.slope;
                const Floats gated = g * Load(up.dtype, up.data, i, lanes);
                Store(dup.dtype, Flushed(dup.flags, g * f.value), dup.data, i, lanes);
                return gated * f.slope;
              });
  });
}

}  // namespace

void Activation(const softhalf_context& context, const softhalf_activation_args& args,
                const ActivationBuffers& buffers) {
  ShareSpans(context, args.y, kCost, [&](const Span& span) {
    ForwardSpan(args.function, span.Of(args.x, buffers.x), span.Of(args.up, buffers.up),
                span.Of(args.y, buffers.y, args.flags), span.count);
  });
}

void ActivationBackward(const softhalf_context& context,
                        const softhalf_activation_backward_args& args,
                        const ActivationBackwardBuffers& buffers) {
  ShareSpans(context, args.dx, kCost, [&](const Span& span) {
    BackwardSpan(args.function, span.Of(args.x, buffers.x), span.Of(args.up, buffers.up),
                 span.Of(args.dy, buffers.dy), span.Of(args.dx, buffers.dx, args.flags),
                 span.Of(args.dup, buffers.dup, args.flags), span.count);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
