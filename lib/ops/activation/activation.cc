#include "ops/activation/activation.h"

#include "loops/plain_spans.h"
#include "loops/slow_spans.h"
#include "ops/activation/functions.h"
#include "ops/activation/op.h"
#include "ops/activation/table.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kCost = 4;

// The chain of steps in a smooth function is longer than a CPU looks ahead. So a block of elements
// gets its exponentials and quotients in one loop, and the rest in a second.
constexpr size_t kBlock = kLanes == 1 ? 1 : 2 * kStrip;

// Calls body(points, index, width) for each strip. One loop serves whole and partial ones, since a
// second copy of every function would not pay.
template <class Body>
SOFTHALF_INLINE void ForEachActivated(const Function function, const Source x, Range range,
                                      const Body& body) {
  for (size_t first = range.begin; first < range.end; first += kBlock) {
    const size_t count = Min(range.end - first, kBlock);
    Activating strips[kBlock / kStrip];
    for (size_t i = 0; i < count; i += kStrip) {
      strips[i / kStrip].x = x.Read(first + i, Min(count - i, kStrip));
      if (kLanes == 1) strips[0].exponentials = strips[0].quotients = strips[0].x;  // or GCC warns
      if (IsSmooth(function.name)) StartSmooth(function.name, strips[i / kStrip]);
    }
    for (size_t i = 0; i < count; i += kStrip)
      body(Activate(function.name, function.negative_slope, strips[i / kStrip]), first + i,
           Min(count - i, kStrip));
  }
}

void DifferentiateStrips(const Function function, const Source x, const Source up, const Source dy,
                         const Target dx, const Target dup, size_t count) {
  ForEachActivated(function, x, {0, count},
                   [&](const Points& f, size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
                     const Strip g = dy.Read(i, width);
                     dx.Write((up.present() ? g * up.Read(i, width) : g) * f.slopes, i, width);
                     if (up.present()) dup.Write(g * f.values, i, width);
                   });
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
  ForEachActivated(function, x, {done, count},
                   [&](const Points& f, size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
                     y.Write(up.present() ? f.values * up.Read(i, width) : f.values, i, width);
                   });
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
  softhalf_layout x = args.x, up = args.up, y = args.y;
  FlattenIfDense(y, x, up);
  constexpr bool kFitsTable = SOFTHALF_HAS_SHORTCUTS && port::kTuning.stack_floats >= 4096;
  const bool has_table = kFitsTable && IsSmooth(args.function) && x.dtype == SOFTHALF_BF16 &&
                         y.dtype == SOFTHALF_BF16 && up.dtype == SOFTHALF_NONE;
  ShareSpans(context, y, kCost, [&](const Span& span) {
    if (has_table && span.count >= kLeastLookedUp)
      return LookUpSpan({args.function}, span.Of(x, call.x), span.Of(y, call.y, args.flags),
                        span.count);
    ActivateSpan({args.function}, span.Of(x, call.x), span.Of(up, call.up),
                 span.Of(y, call.y, args.flags), span.count);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_activation_backward_args& args,
             const op::ActivationBackward& call) {
  softhalf_layout x = args.x, up = args.up, dy = args.dy, dx = args.dx, dup = args.dup;
  FlattenIfDense(dx, x, up, dy, dup);
  ShareSpans(context, dx, kCost, [&](const Span& span) {
    DifferentiateSpan({args.function}, span.Of(x, call.x), span.Of(up, call.up),
                      span.Of(dy, call.dy), span.Of(dx, call.dx, args.flags),
                      span.Of(dup, call.dup, args.flags), span.count);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
