#include "ops/activation/activation.h"

#include "ops/activation/functions.h"
#include "ops/activation/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kCost = 4;

// One loop serves whole and partial strips, since a second copy of every function would not pay.

void BackwardSpan(softhalf_function function, const Source x, const Source up, const Source dy,
                  const Target dx, const Target dup, size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const Points f = Activate(function, x.Read(i, width));
    const Strip g = dy.Read(i, width);
    dx.Write((up.present() ? g * up.Read(i, width) : g) * f.slopes, i, width);
    if (up.present()) dup.Write(g * f.values, i, width);
  }
}

}  // namespace

void ActivateSpan(softhalf_function function, const Source x, const Source up, const Target y,
                  size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const Strip f = Activate(function, x.Read(i, width)).values;
    y.Write(up.present() ? f * up.Read(i, width) : f, i, width);
  }
}

template <>
void Compute(const softhalf_context& context, const softhalf_activation_args& args,
             const op::Activation& call) {
  ShareSpans(context, args.y, kCost, [&](const Span& span) {
    ActivateSpan(args.function, span.Of(args.x, call.x), span.Of(args.up, call.up),
                 span.Of(args.y, call.y, args.flags), span.count);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_activation_backward_args& args,
             const op::ActivationBackward& call) {
  ShareSpans(context, args.dx, kCost, [&](const Span& span) {
    BackwardSpan(args.function, span.Of(args.x, call.x), span.Of(args.up, call.up),
                 span.Of(args.dy, call.dy), span.Of(args.dx, call.dx, args.flags),
                 span.Of(args.dup, call.dup, args.flags), span.count);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
