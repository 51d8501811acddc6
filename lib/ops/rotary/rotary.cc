#include "spec/rotary.h"

#include "loops/slow_spans.h"
#include "ops/rotary/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Pairs {
  Floats a, b;
};

// The angles of one position.
struct Angles {
  SOFTHALF_INLINE Pairs Turn(Pairs x, softhalf_flags flags, size_t pair, size_t lanes) const {
    const Floats cos = Load(SOFTHALF_FP32, row, pair, lanes);
    const Floats sin = Load(SOFTHALF_FP32, row, pairs + pair, lanes) ^ Pattern(sine_sign);
    return {Flushed(flags, x.a * cos - x.b * sin), Flushed(flags, x.b * cos + x.a * sin)};
  }

  const void* row;
  size_t pairs;
  uint32_t sine_sign;
};

// That shares instructions, but narrowing to fp16 in software would run out of registers.
constexpr bool NarrowsTwoAtOnce(softhalf_dtype dtype) {
  return kLanes > 1 && (dtype != SOFTHALF_FP16 || SOFTHALF_HARDWARE_FP16);
}

void TurnHalves(const Angles angles, const Source x, const Target y) {
  const auto turn = [&](auto x_dtype, auto y_dtype) SOFTHALF_INLINE_LAMBDA {
    const size_t half = angles.pairs;
    const auto turned = [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      return angles.Turn({Load(x_dtype, x.data, i, lanes), Load(x_dtype, x.data, half + i, lanes)},
                         y.flags, i, lanes);
    };
    size_t done = 0;
    for (; NarrowsTwoAtOnce(y_dtype) && half - done >= 2 * kLanes; done += 2 * kLanes) {
      Prefetch(At(x_dtype, x.data, 2 * done), x.ahead);
      const Pairs first = turned(done, kLanes), second = turned(done + kLanes, kLanes);
      StoreVectors(y_dtype, {first.a, second.a}, y.data, done);
      StoreVectors(y_dtype, {first.b, second.b}, y.data, half + done);
    }
    ForEachVector(half - done, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      const Pairs pairs = turned(done + i, lanes);
      Store(y_dtype, pairs.a, y.data, done + i, lanes);
      Store(y_dtype, pairs.b, y.data, half + done + i, lanes);
    });
  };
  WithDtypes(turn, x.dtype, y.dtype);
}

// A vector of pairs fills two vectors of elements. The compiler keeps `both` in registers.
void TurnNeighbours(const Angles angles, const Source x, const Target y) {
  const auto turn = [&](auto x_dtype, auto y_dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachVector(angles.pairs, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      const size_t first = Min(2 * lanes, kLanes), second = 2 * lanes - first;
      Prefetch(At(x_dtype, x.data, 2 * i), x.ahead);
      float both[2 * kLanes];
      StoreFloats(Load(x_dtype, x.data, 2 * i, first), both);
      StoreFloats(Load(x_dtype, x.data, 2 * i + first, second), both + kLanes);
      Pairs pairs;
      hn::LoadInterleaved2(FloatTag(), both, pairs.a, pairs.b);
      pairs = angles.Turn(pairs, y.flags, i, lanes);
      hn::StoreInterleaved2(pairs.a, pairs.b, FloatTag(), both);
      if (NarrowsTwoAtOnce(y_dtype) && lanes == kLanes)
        return StoreVectors(y_dtype, {LoadFloats(both), LoadFloats(both + kLanes)}, y.data, 2 * i);
      Store(y_dtype, LoadFloats(both), y.data, 2 * i, first);
      Store(y_dtype, LoadFloats(both + kLanes), y.data, 2 * i + first, second);
    });
  };
  WithDtypes(turn, x.dtype, y.dtype);
}

// Whole heads, `count` elements in all.
void TurnHeads(const softhalf_rotary_args* args, const Angles angles, const Source x,
               const Target y, size_t count) {
  const auto turn = args->pairing == SOFTHALF_PAIR_HALVES ? TurnHalves : TurnNeighbours;
  const size_t width = args->table.cols, head_width = args->head_width;
  for (size_t col = 0; col < count; col += head_width) {
    turn(angles, x.From(col), y.From(col));
    if (width < head_width) CopySpan(x.From(col + width), y.From(col + width), head_width - width);
  }
}

void FillRows(const softhalf_rotary_table_args& args, const double* frequencies, float* table,
              Range rows) {
  const size_t pairs = args.table.cols / 2;
  const double log2_base = spec_rotary_log2(args.base);
  for (size_t i = 0; i < pairs; ++i) {
    const double frequency =
        frequencies != nullptr
            ? frequencies[i]
            : spec_rotary_frequency(log2_base, static_cast<double>(i), static_cast<double>(pairs));
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const spec_turn turn =
          spec_rotary_turn(static_cast<double>(args.first_position + row) * frequency);
      float* const entries = static_cast<float*>(RowOf(args.table, table, {0, row, row}));
      entries[i] = turn.cos;
      entries[pairs + i] = turn.sin;
    }
  }
}

}  // namespace

SOFTHALF_TWIN(TurnHeads);

template <>
void Compute(const softhalf_context& context, const softhalf_rotary_table_args& args,
             const op::RotaryTable& call) {
  // Enough rows to repay finding the frequencies, and few enough to stay in the cache.
  constexpr size_t kRows = 64;
  ShareElements(context, args.table.rows, kRows, [&](size_t begin, size_t end) {
    for (; begin < end; begin += kRows) {
      FillRows(args, call.frequencies, call.table, {begin, Min(begin + kRows, end)});
    }
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_rotary_args& args,
             const op::Rotary& call) {
  ShareRows(context, args.x, [&](const Span& row) {
    const size_t position =
        args.first_position +
        (args.position_dtype == SOFTHALF_NONE
             ? row.row.row
             : static_cast<size_t>(IndexAt(args.position_dtype, call.positions, row.row.flat)));
    const Angles angles = {RowOf(args.table, call.table, {0, position, position}),
                           args.table.cols / 2, call.is_backward ? SPEC_SIGN : 0};
    ExactlyInUnits<TurnHeads>(args.head_width, row.count, &args, angles, row.Of(args.x, call.x),
                              row.Of(args.y, call.y, args.flags));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
