#include "ops/activation/activation.h"

#include "loops/plain_spans.h"
#include "loops/slow_spans.h"
#include "ops/activation/functions.h"
#include "ops/activation/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kCost = 4;

// One loop serves whole and partial strips, since a second copy of every function would not pay.

void DifferentiateStrips(const Function function, const Source x, const Source up, const Source dy,
                         const Target dx, const Target dup, size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const Points f = Activate(function.name, function.negative_slope, x.Read(i, width));
    const Strip g = dy.Read(i, width);
    dx.Write((up.present() ? g * up.Read(i, width) : g) * f.slopes, i, width);
    if (up.present()) dup.Write(g * f.values, i, width);
  }
}

// Returns the elements done.
size_t ActivatePlainly(const Function function, const Source x, const Target y, size_t count) {
  size_t done = 0;
  WithFunction(function.name, [&](auto name) SOFTHALF_INLINE_LAMBDA {
    const auto step = [&](Floats a) SOFTHALF_INLINE_LAMBDA {
      return Piecewise(name, function.negative_slope, a).value;
    };
    if (!IsSmooth(name)) done = MapPlainly(step, y, count, x);
  });
  return done;
}

void ActivateStrips(const Function function, const Source x, const Source up, const Target y,
                    size_t count) {
  const size_t done = up.present() ? 0 : ActivatePlainly(function, x, y, count);
  for (size_t i = done; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const Strip f = Activate(function.name, function.negative_slope, x.Read(i, width)).values;
    y.Write(up.present() ? f * up.Read(i, width) : f, i, width);
  }
}

}  // namespace

SOFTHALF_TWIN(ActivateStrips);
SOFTHALF_TWIN(DifferentiateStrips);

void ActivateSpan(Function function, const Source x, const Source up, const Target y,
                  size_t count) {
  ExactlyOverSpan<ActivateStrips>(count, function, x, up, y);
}

void DifferentiateSpan(Function function, const Source x, const Source up, const Source dy,
                       const Target dx, const Target dup, size_t count) {
  ExactlyOverSpan<DifferentiateStrips>(count, function, x, up, dy, dx, dup);
}

template <>
void Compute(const softhalf_context& context, const softhalf_activation_args& args,
             const op::Activation& call) {
  ShareSpans(context, args.y, kCost, [&](const Span& span) {
    ActivateSpan({args.function}, span.Of(args.x, call.x), span.Of(args.up, call.up),
                 span.Of(args.y, call.y, args.flags), span.count);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_activation_backward_args& args,
             const op::ActivationBackward& call) {
  ShareSpans(context, args.dx, kCost, [&](const Span& span) {
    DifferentiateSpan({args.function}, span.Of(args.x, call.x), span.Of(args.up, call.up),
                      span.Of(args.dy, call.dy), span.Of(args.dx, call.dx, args.flags),
                      span.Of(args.dup, call.dup, args.flags), span.count);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
