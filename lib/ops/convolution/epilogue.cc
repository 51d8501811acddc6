#include "ops/convolution/epilogue.h"

#include "loops/slow_path.h"
#include "ops/activation/functions.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Addends {
  const float* totals;
  size_t pitch;
  const float* bias;
  Grid<const void> residual;   // with contiguous rows, or absent
  softhalf_function function;  // 0, ReLU or ReLU6
  bool flush_tiny;
};

// kCount vectors of a row, of which only a single one may be partial.
template <size_t kCount, class Dtype, class ResidualDtype>
SOFTHALF_INLINE void FinishVectors(const Addends& from, ResidualDtype residual_dtype, Dtype dtype,
                                   void* y, size_t col, size_t lanes) {
  Floats x[kCount];
  const auto each = [&](const auto& change) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kCount; ++v) x[v] = change(v, col + v * kLanes);
  };
  each([&](size_t, size_t j) SOFTHALF_INLINE_LAMBDA {
    return LoadFloats(from.totals + j) + LoadFloats(from.bias + j);
  });
  if (from.residual.dtype != SOFTHALF_NONE)
    each([&](size_t v, size_t j) SOFTHALF_INLINE_LAMBDA {
      return x[v] + Load(residual_dtype, from.residual.data, j, lanes);
    });
  if (from.function == SOFTHALF_RELU)
    each([&](size_t v, size_t) SOFTHALF_INLINE_LAMBDA { return Relu(x[v]); });
  if (from.function == SOFTHALF_RELU6)
    each([&](size_t v, size_t) SOFTHALF_INLINE_LAMBDA { return Relu6(x[v]); });
  if (HWY_UNLIKELY(from.flush_tiny))
    each([&](size_t v, size_t)
             SOFTHALF_INLINE_LAMBDA { return FlushBelow(x[v], SPEC_TINY_RESULT); });
  if constexpr (kCount == 1) {
    Store(dtype, x[0], y, col, lanes);
  } else {
    StoreVectors(dtype, x, y, col);
  }
}

// For a y with contiguous rows.
void FinishRows(Addends from, Grid<void> y, size_t rows, size_t cols) {
  const auto finish = [&](auto dtype, auto residual_dtype) SOFTHALF_INLINE_LAMBDA {
    for (; rows > 0; --rows, from.totals += from.pitch) {
      size_t j = 0;
      if constexpr (SOFTHALF_HAS_SHORTCUTS) {
        for (; j + 4 * kLanes <= cols; j += 4 * kLanes)
          FinishVectors<4>(from, residual_dtype, dtype, y.data, j, kLanes);
        if (j + 2 * kLanes <= cols) {
          FinishVectors<2>(from, residual_dtype, dtype, y.data, j, kLanes);
          j += 2 * kLanes;
        }
      }
      for (; j < cols; j += kLanes)
        FinishVectors<1>(from, residual_dtype, dtype, y.data, j, Min(cols - j, kLanes));
      y.data = At(dtype, y.data, y.row_stride);
      from.residual.data = At(residual_dtype, from.residual.data, from.residual.row_stride);
    }
  };
  WithDtypes(finish, y.dtype, from.residual.dtype != SOFTHALF_NONE ? from.residual.dtype : y.dtype);
}

}  // namespace

SOFTHALF_TWIN(FinishRows);

namespace convolution {
namespace {

// For any layout and function. No step overwrites what it reads, so each can be redone.
SOFTHALF_NOINLINE void FinishInSteps(const Epilogue& end, Range rows, size_t cols, Addends from) {
  // Where vectors flush, the activation's slow path needs its share of the stack.
  constexpr size_t kFloats = kIsFrugal ? 16 : kVectorsFlush ? 192 : 384;
  alignas(kStageAlignment) float first[kFloats], second[kFloats];
  const size_t width = Min(RoundUp(cols, kLanes), 2 * kLanes);
  const bool clamps = IsClamp(end.function.name);
  ForEachPiece({0, cols}, width, [&](Range part) {
    const size_t count = Count(part), pitch = RoundUp(count, kLanes);
    ForEachPiece(rows, EvenPart(Count(rows), kFloats / pitch, 1), [&](Range some) {
      Addends addends = from;
      addends.totals += (some.begin - rows.begin) * from.pitch + part.begin;
      addends.bias += part.begin;
      if (end.residual.present()) {
        LoadSheet(end.residual.From(part.begin), some, count, first, pitch);
        addends.residual = {SOFTHALF_FP32, first, pitch, 1};
      }
      Exactly<FinishRows>(addends, Grid<void>{SOFTHALF_FP32, second, pitch, 1}, Count(some), pitch);
      if (!clamps) {
        ActivateSpan(end.function, {SOFTHALF_FP32, second, 0}, {},
                     {SOFTHALF_FP32, first, 0, end.flags}, Count(some) * pitch);
      }
      StoreSheet(clamps ? second : first, pitch, some, count, end.y.From(part.begin));
    });
  });
}

}  // namespace

Epilogue Epilogue::From(size_t col, size_t spacing) const {
  Grid<const void> moved = bias.From(0, col);
  moved.col_stride *= spacing;
  return {y.From(col, spacing), residual.From(col, spacing), moved, function, flags};
}

void Epilogue::StageBias(size_t cols, float* to) const {
  if (bias.dtype == SOFTHALF_NONE) return ClearRows(1, cols, to, 0);
  LoadGrid(bias, 1, cols, to, 0);
  for (size_t j = 0; j < cols; j += kLanes) {
    const Floats x = FlushBelow(LoadFloats(to + j), 1);
    StoreFloats(hn::IfThenElse(MagnitudeAbove(x, SPEC_INFINITY), Pattern(SPEC_NAN), x), to + j);
  }
}

bool Epilogue::IsDirect() const {
  return IsClamp(function.name) && y.col_stride == 1 &&
         (!residual.present() ||
          (residual.col_stride == 1 && (!kVectorsFlush || residual.data != y.data)));
}

void Epilogue::Finish(Range rows, size_t cols, const float* totals, size_t pitch,
                      const float* staged_bias) const {
  const bool clamps = IsClamp(function.name);
  Addends from = {
      totals, pitch, staged_bias, {}, clamps ? function.name : 0, clamps && Flushes(flags)};
  if (!IsDirect()) return FinishInSteps(*this, rows, cols, from);
  for (size_t count = 0; rows.begin < rows.end; rows.begin += count, from.totals += count * pitch) {
    count = Min(Count(rows), y.rows->LeftInRun(rows.begin));
    if (residual.present()) {
      count = Min(count, residual.rows->LeftInRun(rows.begin));
      from.residual = residual.GridAt(residual.rows->OffsetOf(rows.begin));
    }
    Exactly<FinishRows>(from, y.GridAt(y.rows->OffsetOf(rows.begin)), count, cols);
  }
}

}  // namespace convolution
}  // namespace softhalf::SOFTHALF_LEVEL
