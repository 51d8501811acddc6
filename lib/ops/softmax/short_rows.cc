#include "ops/softmax/short_rows.h"

#include "simd/elementary.h"

#if !SOFTHALF_ONE_LANE
namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kStageFloats = kLanes * 256;

// Takes each row's largest logit from it. The padding becomes -Inf.
SOFTHALF_INLINE void ShiftRows(const StagedRows& shape, float* z, Range rows) {
  const Floats hidden = Pattern(SPEC_MINUS_INFINITY);
  const size_t pitch = shape.pitch;
  const auto largest_of = [&](size_t r) SOFTHALF_INLINE_LAMBDA {
    float* const row = z + (rows.begin + r) * pitch;
    Floats largest = hn::IfThenElse(shape.last, LoadFloats(row + pitch - kLanes), hidden);
    StoreFloats(largest, row + pitch - kLanes);
    for (size_t col = 0; col + kLanes < pitch; col += kLanes)
      largest = hn::Max(largest, LoadFloats(row + col));
    return largest;
  };
  const auto larger = [](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return hn::Max(a, b); };
  const Floats largest = HalveRows(Count(rows), hidden, largest_of, larger);
  PerRow shifts;
  // Adding +0 turns -0 into +0: CPUs disagree on which of the two is larger.
  shifts.Set(0, hn::IfThenZeroElse(largest == hidden, largest + Zeros()));
  float* const first = z + rows.begin * pitch;
  ChangeRows(shape, first, Count(rows), [&](size_t r) SOFTHALF_INLINE_LAMBDA {
    return [first, shift = shifts.Of(r)](size_t at, size_t)
               SOFTHALF_INLINE_LAMBDA { return LoadFloats(first + at) - shift; };
  });
}

// Each finds a number for each row, and returns the sums of the exponentials, which are 0 for a row
// of only -Inf.

SOFTHALF_INLINE Floats FindFactors(const StagedRows& shape, const float* exponentials, Range rows,
                                   PerRow& factors) {
  const Floats sums = SumRows(shape, rows, [&](size_t, size_t at) SOFTHALF_INLINE_LAMBDA {
    return LoadFloats(exponentials + at);
  });
  factors.Set(rows.begin, Divide(Splat(1), sums));
  return sums;
}

// As SoftmaxRow::SumSplit and LogOf.
SOFTHALF_INLINE Floats FindLogarithms(const StagedRows& shape, const float* z, const float* lifted,
                                      Range rows, PerRow& logarithms) {
  const auto is_maximum = [&](size_t at)
                              SOFTHALF_INLINE_LAMBDA { return LoadFloats(z + at) == Zeros(); };
  const Floats sums = SumRows(shape, rows, [&](size_t, size_t at) SOFTHALF_INLINE_LAMBDA {
    return hn::IfThenZeroElse(is_maximum(at), LoadFloats(lifted + at));
  });
  const auto maxima_of = [&](size_t r) SOFTHALF_INLINE_LAMBDA {
    Floats count = Zeros();
    for (size_t col = 0; col < shape.pitch; col += kLanes)
      count =
          count + hn::IfThenElseZero(is_maximum((rows.begin + r) * shape.pitch + col), Splat(1));
    return count;
  };
  const Floats maxima = HalveRows(Count(rows), Splat(1), maxima_of,
                                  [](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return a + b; });
  const Floats rest = hn::IfThenZeroElse(sums < Splat(0x1p-62f), sums) * Splat(SPEC_UNLIFT);
  logarithms.Set(rows.begin, Log1p((maxima - Splat(1)) + rest));
  return maxima + rest;
}

}  // namespace

void WriteShortRows(const softhalf_softmax_args& args, const op::Softmax& call, bool is_log,
                    Range rows) {
  const StagedRows shape(args.x.cols, kStageFloats);
  const Floats masked = (args.flags & SOFTHALF_ZERO_MASKED_ROWS) != 0 ? Zeros() : Pattern(SPEC_NAN);
  alignas(kCacheLine) float z[kStageFloats], exponentials[kStageFloats];
  ForEachGroup(args.x, rows, shape.most, [&](const RowGroup& group) {
    const size_t count = group.rows * shape.pitch;
    LoadGrid(group.Of(args.x, call.x), group.rows, shape.cols, z, shape.pitch);
    for (size_t at = 0; args.scale != 1 && at < count; at += kLanes)
      StoreFloats(Splat(args.scale) * LoadFloats(z + at), z + at);
    ForEachPiece({0, group.rows}, kLanes,
                 [&](Range some) SOFTHALF_INLINE_LAMBDA { ShiftRows(shape, z, some); });
    const int lift = is_log ? SPEC_LIFT : 0;
    ExpInPlace(exponentials, count, spec_exp_floor(lift), lift,
               [&](Floats, size_t at) SOFTHALF_INLINE_LAMBDA { return LoadFloats(z + at); });
    PerRow numbers, sums;
    ForEachPiece({0, group.rows}, kLanes, [&](Range some) SOFTHALF_INLINE_LAMBDA {
      sums.Set(some.begin, is_log ? FindLogarithms(shape, z, exponentials, some, numbers)
                                  : FindFactors(shape, exponentials, some, numbers));
    });
    ChangeRows(shape, z, group.rows, [&](size_t row) SOFTHALF_INLINE_LAMBDA {
      return [&, number = numbers.Of(row), is_masked = sums.values[row] == 0](
                 size_t at, size_t) SOFTHALF_INLINE_LAMBDA {
        if (HWY_UNLIKELY(is_masked)) return masked;
        return is_log ? LoadFloats(z + at) - number : LoadFloats(exponentials + at) * number;
      };
    });
    StoreStaged(shape, z, group.rows, group.Of(args.y, call.y), args.flags);
  });
}

void DifferentiateShortRows(const softhalf_softmax_backward_args& args,
                            const op::SoftmaxBackward& call, Range rows) {
  const StagedRows shape(args.y.cols, kStageFloats);
  const Floats scale = Splat(args.scale);
  alignas(kCacheLine) float y[kStageFloats], dy[kStageFloats];
  ForEachGroup(args.y, rows, shape.most, [&](const RowGroup& group) {
    LoadGrid(group.Of(args.y, call.y), group.rows, shape.cols, y, shape.pitch);
    LoadGrid(group.Of(args.dy, call.dy), group.rows, shape.cols, dy, shape.pitch);
    const auto differentiate = [&](auto is_log) SOFTHALF_INLINE_LAMBDA {
      PerRow sums;
      ForEachPiece({0, group.rows}, kLanes, [&](Range some) SOFTHALF_INLINE_LAMBDA {
        sums.Set(some.begin, SumRows(shape, some, [&](size_t, size_t at) SOFTHALF_INLINE_LAMBDA {
                   return is_log ? LoadFloats(dy + at) : LoadFloats(y + at) * LoadFloats(dy + at);
                 }));
      });
      if (is_log) {
        ExpInPlace(y, group.rows * shape.pitch, spec_exp_floor(0), 0,
                   [](Floats p, size_t)
                       SOFTHALF_INLINE_LAMBDA { return hn::IfThenZeroElse(p > Zeros(), p); });
      }
      ChangeRows(shape, dy, group.rows, [&](size_t row) SOFTHALF_INLINE_LAMBDA {
        return [&, sum = sums.Of(row)](size_t at, size_t) SOFTHALF_INLINE_LAMBDA {
          const Floats p = LoadFloats(y + at), g = LoadFloats(dy + at);
          return scale * (is_log ? g - p * sum : p * (g - sum));
        };
      });
    };
    call.is_log ? differentiate(Constant<1>()) : differentiate(Constant<0>());
    StoreStaged(shape, dy, group.rows, group.Of(args.dx, call.dx), args.flags);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
#endif  // !SOFTHALF_ONE_LANE
