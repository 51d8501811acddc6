// Reductions, cumulative sums and scatter-add: operands and rules.
#ifndef SOFTHALF_OPS_REDUCTION_OP_H_
#define SOFTHALF_OPS_REDUCTION_OP_H_

#include "core/tensors.h"

namespace softhalf::op {

#define SOFTHALF_RESULTS kFloats | kIntegers, "bf16, fp16 or fp32, or for an index int32 or int64"

#define SOFTHALF_REDUCE_OPERANDS(OPERAND)         \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, y, SOFTHALF_RESULTS, kPlain)

struct ReduceBuffers {
  using Args = softhalf_reduce_args;
  SOFTHALF_OPERANDS(SOFTHALF_REDUCE_OPERANDS);
};
using Reduce = OnTensors<ReduceBuffers>;

// A y without the reduced axes gets them back, with size 1.
static inline softhalf_tensor WithReducedAxes(const Reduce::Args& args) {
  if (args.y.rank >= args.x.rank) return args.y;
  softhalf_tensor y = {args.y.dtype, args.x.rank, {}, {}};
  size_t taken = 0;
  for (size_t axis = 0; axis < y.rank; ++axis) {
    const bool is_kept = (args.axes >> axis & 1) == 0;
    y.sizes[axis] = is_kept ? args.y.sizes[taken] : 1;
    y.strides[axis] = is_kept ? args.y.strides[taken++] : 0;
  }
  if (taken != args.y.rank) y.rank = 0;
  return y;
}

static inline bool IsReducedShape(const Reduce::Args& args) {
  const softhalf_tensor y = WithReducedAxes(args);
  bool fits = y.rank == args.x.rank;
  for (size_t axis = 0; fits && axis < y.rank; ++axis)
    fits = y.sizes[axis] == ((args.axes >> axis & 1) != 0 ? 1 : args.x.sizes[axis]);
  return fits;
}

static inline softhalf_status Check(const Reduce::Args& args, Reduce::Operands& operands) {
  SOFTHALF_REQUIRE(args.reducer >= SOFTHALF_SUM && args.reducer <= SOFTHALF_LOGSUMEXP,
                   SOFTHALF_BAD_VALUE, "reducer: is not one of the reducers");
  const bool gives_index = args.reducer == SOFTHALF_ARGMAX || args.reducer == SOFTHALF_ARGMIN;
  SOFTHALF_REQUIRE_FLAGS(gives_index ? 0U : SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(InRange(args.correction, 0, kFloatMax), SOFTHALF_BAD_VALUE,
                   "correction: must be finite, and not negative");
  SOFTHALF_DESCRIBE_TENSOR(x);
  SOFTHALF_REQUIRE(args.axes >> args.x.rank == 0, SOFTHALF_BAD_VALUE,
                   "axes: names an axis that x does not have");
  SOFTHALF_DESCRIBE_SHAPE(y, IsReducedShape(args),
                          "have the shape of x, with the reduced axes of size 1 or left out");
  SOFTHALF_REQUIRE(gives_index == ((Allow(args.y.dtype) & kIntegers) != 0), SOFTHALF_BAD_DTYPE,
                   "y: must be int32 or int64 for an index, and for nothing else");
  const size_t count = CountOf(args.x, args.axes);
  SOFTHALF_REQUIRE(count > 0 || args.reducer < SOFTHALF_MAX || args.reducer > SOFTHALF_ARGMIN,
                   SOFTHALF_BAD_SHAPE, "x: has no elements along the axes, and so no extreme");
  SOFTHALF_REQUIRE(args.y.dtype != SOFTHALF_INT32 || count - 1 <= INT32_MAX, SOFTHALF_TOO_LARGE,
                   "y: must be int64, to count so many elements");
  return kOk;
}

#define SOFTHALF_AXIS_OPERANDS(OPERAND)             \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct AxisBuffers {
  using Args = softhalf_axis_args;
  SOFTHALF_OPERANDS(SOFTHALF_AXIS_OPERANDS);
};

template <softhalf_flags kFlags>
struct AxisOperands : OnTensors<AxisBuffers>::Operands {};

// An operation along one axis that takes these flags too.
template <softhalf_flags kFlags>
struct AlongAxis : AxisBuffers {
  using Operands = AxisOperands<kFlags>;
};

template <softhalf_flags kFlags>
static softhalf_status Check(const softhalf_axis_args& args, AxisOperands<kFlags>& operands) {
  SOFTHALF_REQUIRE_FLAGS(kFlags | SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE_TENSOR(x);
  SOFTHALF_DESCRIBE_SAME(y, x);
  SOFTHALF_IN_PLACE(x, y);
  SOFTHALF_REQUIRE_AXIS(x);
  return kOk;
}

using CumulativeSum = AlongAxis<0>;

#define SOFTHALF_SCATTER_ADD_OPERANDS(OPERAND)            \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain)         \
  OPERAND(const void, indices, SOFTHALF_INTEGERS, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)

struct ScatterAddBuffers {
  using Args = softhalf_scatter_add_args;
  SOFTHALF_OPERANDS(SOFTHALF_SCATTER_ADD_OPERANDS);
};
using ScatterAdd = OnTensors<ScatterAddBuffers>;

static inline softhalf_status Check(const ScatterAdd::Args& args, ScatterAdd::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE_TENSOR(x);
  SOFTHALF_REQUIRE_AXIS(x);
  SOFTHALF_DESCRIBE_BROADCAST(indices, x);
  softhalf_tensor model = args.x;
  model.sizes[args.axis] = args.y.sizes[args.axis];
  SOFTHALF_DESCRIBE_SHAPE(y, SameShape(args.y, model), "have the shape of x, but for the axis");
  return kOk;
}

// For the elements of `indices` from `offset` on, along `axis` and those after it.
static inline bool AreBelow(const softhalf_tensor& indices, const void* data, size_t axis,
                            size_t offset, size_t end) {
  const bool exists = axis < indices.rank;
  const size_t stride = exists ? indices.strides[axis] : 0;
  bool are_below = true, is_last = true;
  for (size_t later = axis + 1; later < indices.rank; ++later) is_last &= indices.sizes[later] == 1;
  for (size_t i = stride == 0 ? 1 : indices.sizes[axis]; i > 0; --i, offset += stride) {
    are_below &= !is_last ? AreBelow(indices, data, axis + 1, offset, end)
                          : IsIndexBelow(IndexAt(indices.dtype, data, offset), end);
  }
  return are_below;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const ScatterAdd::Args& args, const ScatterAdd& call) {
  SOFTHALF_REQUIRE(
      CountOf(args.x) == 0 || AreBelow(args.indices, call.indices, 0, 0, args.y.sizes[args.axis]),
      SOFTHALF_BAD_VALUE, "indices: one is negative, or beyond y");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_REDUCTION_OP_H_
