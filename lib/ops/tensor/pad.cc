// Padding as copies: x goes into y, and then that part of y grows along one axis after the other.
#include "loops/walk.h"
#include "ops/tensor/copy.h"
#include "ops/tensor/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// The part of y that is done, which along `axis` is the range `inside`.
struct Growth {
  // Copies `count` slices from `from` on, or that one slice each time, to those from `to` on.
  void Copy(size_t from, bool repeats, size_t to, size_t count) const {
    softhalf_tensor target = part;
    target.sizes[axis] = count;
    softhalf_tensor source = target;
    if (repeats) source.sizes[axis] = 1;
    CopyTensor(context, source, Slice(from), target, Slice(to));
  }

  void Fill(const softhalf_pad_args& args, Range side) const {
    if (Count(side) == 0) return;
    const bool leads = side.begin < inside.begin;
    if (args.padding == SOFTHALF_PAD_CONSTANT) {
      softhalf_tensor target = part;
      target.sizes[axis] = Count(side);
      CopyTensor(context, {SOFTHALF_FP32, 0, {}, {}}, &args.value, target, Slice(side.begin));
    } else if (args.padding == SOFTHALF_PAD_REPLICATE) {
      Copy(leads ? inside.begin : inside.end - 1, true, side.begin, Count(side));
    } else if (args.padding == SOFTHALF_PAD_CIRCULAR) {
      Copy(leads ? Count(inside) : inside.begin, false, side.begin, Count(side));
    } else {
      const size_t mirror = leads ? inside.begin : inside.end - 1;
      for (size_t i = side.begin; i < side.end; ++i) Copy(2 * mirror - i, false, i, 1);
    }
  }

  void* Slice(size_t index) const { return At(part.dtype, y, start + index * part.strides[axis]); }

  const softhalf_context& context;
  const softhalf_tensor& part;
  void* y;
  size_t start;  // of slice 0
  size_t axis;
  Range inside;
};

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_pad_args& args, const op::Pad& call) {
  softhalf_tensor part = args.y;
  size_t start = 0;
  for (size_t axis = 0; axis < part.rank; ++axis) {
    if (part.sizes[axis] == 1) part.strides[axis] = 0;
    part.sizes[axis] = args.x.sizes[axis];
    start += args.before[axis] * part.strides[axis];
  }
  CopyTensor(context, args.x, call.x, part, At(part.dtype, call.y, start));
  for (size_t axis = part.rank; axis-- > 0;) {
    const Range inside = {args.before[axis], args.before[axis] + args.x.sizes[axis]};
    start -= inside.begin * part.strides[axis];
    const Growth growth = {context, part, call.y, start, axis, inside};
    growth.Fill(args, {0, inside.begin});
    growth.Fill(args, {inside.end, args.y.sizes[axis]});
    part.sizes[axis] = args.y.sizes[axis];
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL
