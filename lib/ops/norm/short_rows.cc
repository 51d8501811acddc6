#include "ops/norm/short_rows.h"

#include "ops/norm/normalizer.h"

#if !SOFTHALF_ONE_LANE
namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kStageFloats = 1536;
static_assert(kStageFloats >= kMostShortNorm);

// FoldedSum of term_of(row)(at, col), for up to kLanes rows.
template <class TermOf>
SOFTHALF_INLINE Floats SumFolded(const StagedRows& shape, Range rows, const TermOf& term_of) {
  const size_t pitch = shape.pitch, whole = RoundDown(shape.cols, 4 * kFold);
  const Mask last = shape.last;
  return FinishSums(Count(rows), [&](size_t r) SOFTHALF_INLINE_LAMBDA {
    const size_t start = (rows.begin + r) * pitch;
    const auto term = term_of(rows.begin + r);
    const auto at = [&](size_t col) SOFTHALF_INLINE_LAMBDA { return term(start + col, col); };
    const auto trimmed = [&](size_t col) SOFTHALF_INLINE_LAMBDA {
      return col + kLanes == pitch ? hn::IfThenElseZero(last, at(col)) : at(col);
    };
    const auto fold_last = [&](size_t col) SOFTHALF_INLINE_LAMBDA {
      const Floats x = trimmed(col);
      if (col + kFold >= pitch) return x;
      const Floats low = x + trimmed(col + kFold);
      if (col + 2 * kFold >= pitch) return low;
      const Floats y = trimmed(col + 2 * kFold);
      return low + (col + 3 * kFold >= pitch ? y : y + trimmed(col + 3 * kFold));
    };
    ShortSum sum;
    ShortSum::ForEachSlot([&](size_t slot) SOFTHALF_INLINE_LAMBDA {
      sum.Start(slot, whole == 0 && slot * kLanes < pitch ? fold_last(slot * kLanes) : Zeros());
    });
    for (size_t block = 0; block < whole; block += 4 * kFold) {
      for (size_t first = block; first < block + kFold; first += SPEC_ROW_LANES) {
        ShortSum::ForEachSlot([&](size_t slot) SOFTHALF_INLINE_LAMBDA {
          const size_t col = first + slot * kLanes;
          sum.Add(slot, AddOnMultiplier(at(col), at(col + kFold)) +
                            (at(col + 2 * kFold) + at(col + 3 * kFold)));
        });
      }
    }
    for (size_t first = whole == 0 ? SPEC_ROW_LANES : whole; first < Min(whole + kFold, pitch);
         first += SPEC_ROW_LANES) {
      ShortSum::ForEachSlot([&](size_t slot) SOFTHALF_INLINE_LAMBDA {
        if (first + slot * kLanes < pitch) sum.Add(slot, fold_last(first + slot * kLanes));
      });
    }
    return sum.Merged(pitch);
  });
}

// An absent one is all `neutral`.
void StageVector(const softhalf_layout& layout, const void* data, float neutral,
                 const StagedRows& shape, float* to) {
  if (layout.dtype != SOFTHALF_NONE)
    return LoadGrid({layout.dtype, data, 0, 1}, 1, shape.cols, to, 0);
  for (size_t col = 0; col < shape.pitch; col += kLanes) StoreFloats(Splat(neutral), to + col);
}

// Fetches the rows that a group will write.
void PrefetchRows(const Grid<void>& grid, size_t rows, size_t cols) {
  for (size_t at = 0; grid.row_stride == cols && at < rows * cols * SizeOf(grid.dtype);
       at += kCacheLine)
    Prefetch(grid.data, at);
}

// Rounds change(row)(at, col) into `to`: straight from registers if its rows are whole strips, and
// otherwise by way of the stage.
template <class Change>
SOFTHALF_INLINE void WriteRows(const StagedRows& shape, float* stage, size_t rows,
                               const Grid<void>& to, softhalf_flags flags, const Change& change) {
  size_t cols = shape.cols;  // GCC 7 crashes if it is const
  if (cols % kStrip != 0 || Flushes(flags)) {
    ChangeRows(shape, stage, rows, change);
    return StoreStaged(shape, stage, rows, to, flags);
  }
  WithConstant(to.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t row = 0, at = 0; row < rows; ++row) {
      const auto value = change(row);
      char* const line = At(dtype, to.data, row * to.row_stride);
      for (size_t col = 0; col < cols; col += kStrip, at += kStrip) {
        Strip y;
        ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
          y.vectors[v] = value(at + v * kLanes, col + v * kLanes);
        });
        StoreVectors(dtype, y.vectors, line, col);
      }
    }
  });
}

class Forward {
 public:
  Forward(const softhalf_norm_args& args, const op::Norm& call)
      : args_(args), call_(call), shape_(args.x.cols, kStageFloats) {
    StageVector(args.weight, call.weight, 1, shape_, weight_);
    StageVector(args.bias, call.bias, -0.0f, shape_, bias_);
  }

  void Run(Range rows) {
    ForEachGroup(args_.x, rows, shape_.most, [&](const RowGroup& group) {
      const bool has_sum = args_.sum.dtype != SOFTHALF_NONE;
      for (size_t i = 0; has_sum && i < group.rows; ++i)
        AddResidual(args_, call_, {group.Row(i), 0, shape_.cols});
      LoadGrid(has_sum ? group.Of<const void>(args_.sum, call_.sum) : group.Of(args_.x, call_.x),
               group.rows, shape_.cols, stage_, shape_.pitch);
      const Grid<void> y = group.Of(args_.y, call_.y);
      PrefetchRows(y, group.rows, shape_.cols);
      if (HWY_LIKELY(Measure(group.rows))) return Write(group, y);
      for (size_t i = 0; i < group.rows; ++i)
        NormalizeRow(args_, call_, {group.Row(i), 0, shape_.cols});
    });
  }

 private:
  // Leaves the deviations on the stage. Returns false if a row must be rescaled.
  bool Measure(size_t count) {
    const StagedRows shape = shape_;
    float* const stage = stage_;
    const Floats cols = Splat(static_cast<float>(shape.cols));
    const bool centres = call_.kind == NormKind::kLayer;
    for (size_t first = 0; first < count; first += kLanes) {
      RowSum::Partial mean = {Zeros(), Zeros()};
      if (centres) {
        const Range rows = {first, Min(first + kLanes, count)};
        const Floats distances = SumFolded(shape, rows, [&](size_t row) SOFTHALF_INLINE_LAMBDA {
          return [stage, start = Splat(stage[row * shape.pitch])](size_t at, size_t)
                     SOFTHALF_INLINE_LAMBDA {
                       return SubtractOnMultiplier(LoadFloats(stage + at), start);
                     };
        });
        mean = RowSum::Added(
            {Gather(SOFTHALF_FP32, stage + first * shape.pitch, shape.pitch, Count(rows)), Zeros()},
            Divide(distances, cols));
      }
      means_.Set(first, mean.value);
      errors_.Set(first, mean.error);
    }
    for (size_t first = 0; first < count; first += kLanes) {
      const Range rows = {first, Min(first + kLanes, count)};
      const auto centred_squares = [&](size_t row) SOFTHALF_INLINE_LAMBDA {
        return [stage, mean = means_.Of(row), error = errors_.Of(row)](size_t at, size_t)
                   SOFTHALF_INLINE_LAMBDA {
                     const Floats deviation = (LoadFloats(stage + at) - mean) - error;
                     StoreFloats(deviation, stage + at);
                     return deviation * deviation;
                   };
      };
      const auto squares = [&](size_t) SOFTHALF_INLINE_LAMBDA {
        return [stage](size_t at, size_t) SOFTHALF_INLINE_LAMBDA {
          return LoadFloats(stage + at) * LoadFloats(stage + at);
        };
      };
      const Floats sums =
          centres ? SumFolded(shape, rows, centred_squares) : SumFolded(shape, rows, squares);
      const Floats variances = hn::IfThenElse(hn::FirstN(FloatTag(), Count(rows)),
                                              Divide(sums, cols) + Splat(args_.epsilon), Splat(1));
      // spec_norm_in_range.
      if (!hn::AllTrue(FloatTag(),
                       hn::And(variances >= Splat(0x1p-64f), variances <= Pattern(SPEC_FP32_MAX))))
        return false;
      inverses_.Set(first, Divide(Splat(1), SquareRoot(variances)));
    }
    return true;
  }

  void Write(const RowGroup& group, const Grid<void>& y) {
    for (size_t i = 0; call_.statistics != nullptr && i < group.rows; ++i) {
      const spec_norm norm = {1, means_.values[i], errors_.values[i], inverses_.values[i]};
      __builtin_memcpy(call_.statistics + (group.first.flat + i) * SOFTHALF_NORM_STATISTICS, &norm,
                       sizeof norm);
    }
    WriteRows(shape_, stage_, group.rows, y, args_.flags, [&](size_t row) SOFTHALF_INLINE_LAMBDA {
      return [this, inverse = inverses_.Of(row)](size_t at, size_t col) SOFTHALF_INLINE_LAMBDA {
        return LoadFloats(stage_ + at) * inverse * LoadFloats(weight_ + col) +
               LoadFloats(bias_ + col);
      };
    });
  }

  const softhalf_norm_args& args_;
  const op::Norm& call_;
  const StagedRows shape_;
  PerRow means_, errors_, inverses_;
  alignas(kCacheLine) float stage_[kStageFloats], weight_[kMostShortNorm], bias_[kMostShortNorm];
};

}  // namespace

void NormalizeShortRows(const softhalf_norm_args& args, const op::Norm& call, Range rows) {
  Forward(args, call).Run(rows);
}

void DifferentiateShortRows(const softhalf_norm_backward_args& args, const op::NormBackward& call,
                            Range rows) {
  const StagedRows shape(args.x.cols, kStageFloats);
  alignas(kCacheLine) float n[kStageFloats], g[kStageFloats], weight[kMostShortNorm];
  StageVector(args.weight, call.weight, 1, shape, weight);
  const Floats cols = Splat(static_cast<float>(shape.cols));
  ForEachGroup(args.x, rows, shape.most, [&](const RowGroup& group) {
    const auto norm_of = [&](size_t row) SOFTHALF_INLINE_LAMBDA {
      return StatisticsOf(call.statistics, group.first.flat + row);
    };
    const Grid<const void> x = group.Of(args.x, call.x), dy = group.Of(args.dy, call.dy);
    const Grid<void> dx = group.Of(args.dx, call.dx);
    PrefetchRows(dx, group.rows, shape.cols);
    const bool is_usual =
        x.dtype == dy.dtype && shape.cols == shape.pitch &&
        AreUnscaled(call.statistics + group.first.flat * SOFTHALF_NORM_STATISTICS, group.rows);
    PerRow means_g, means_gn;
    // Puts n and g on the stage as it goes. terms_of(row) gives a vector of n and one of dy.
    const auto measure = [&](const auto& terms_of) SOFTHALF_INLINE_LAMBDA {
      const auto products = [&](size_t row) SOFTHALF_INLINE_LAMBDA {
        return [&, terms = terms_of(row)](size_t at, size_t col) SOFTHALF_INLINE_LAMBDA {
          Floats normalized, gradient;
          terms(at, col, normalized, gradient);
          const Floats weighted = gradient * LoadFloats(weight + col);
          StoreFloats(normalized, n + at);
          StoreFloats(weighted, g + at);
          return weighted * normalized;
        };
      };
      ForEachPiece({0, group.rows}, kLanes, [&](Range some) SOFTHALF_INLINE_LAMBDA {
        means_gn.Set(some.begin, Divide(SumFolded(shape, some, products), cols));
      });
    };
    if (is_usual) {
      WithConstant(x.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
        measure([&](size_t row) SOFTHALF_INLINE_LAMBDA {
          return [dtype, ahead = group.rows * shape.cols * SizeOf(dtype), norm = norm_of(row),
                  xs = At(dtype, x.data, row * x.row_stride),
                  dys = At(dtype, dy.data, row * dy.row_stride)](
                     size_t, size_t col, Floats& normalized, Floats& gradient)
                     SOFTHALF_INLINE_LAMBDA {
                       if (col % (size_t{2} * SPEC_ROW_LANES) == 0) {
                         Prefetch(At(dtype, xs, col), ahead);
                         Prefetch(At(dtype, dys, col), ahead);
                       }
                       normalized = NormalizedUnscaled(norm, Load(dtype, xs, col));
                       gradient = Load(dtype, dys, col);
                     };
        });
      });
    } else {
      LoadGrid(x, group.rows, shape.cols, n, shape.pitch);
      LoadGrid(dy, group.rows, shape.cols, g, shape.pitch);
      measure([&](size_t row) SOFTHALF_INLINE_LAMBDA {
        return [&, norm = norm_of(row)](size_t at, size_t, Floats& normalized, Floats& gradient)
                   SOFTHALF_INLINE_LAMBDA {
                     normalized = Normalized(norm, LoadFloats(n + at));
                     gradient = LoadFloats(g + at);
                   };
      });
    }
    const auto gradients = [&](size_t) SOFTHALF_INLINE_LAMBDA {
      return [&](size_t at, size_t) SOFTHALF_INLINE_LAMBDA { return LoadFloats(g + at); };
    };
    ForEachPiece({0, group.rows}, kLanes, [&](Range some) SOFTHALF_INLINE_LAMBDA {
      means_g.Set(some.begin, call.kind == NormKind::kLayer
                                  ? Divide(SumFolded(shape, some, gradients), cols)
                                  : Zeros());
    });
    // spec_norm_gradient, but for the scale.
    const auto unscaled = [&](size_t row) SOFTHALF_INLINE_LAMBDA {
      return [&, inverse = Splat(norm_of(row).inverse), mean_g = means_g.Of(row),
              mean_gn = means_gn.Of(row)](size_t at, size_t) SOFTHALF_INLINE_LAMBDA {
        return ((LoadFloats(g + at) - mean_g) - LoadFloats(n + at) * mean_gn) * inverse;
      };
    };
    const bool has_dsum = args.dsum.dtype != SOFTHALF_NONE;
    if (is_usual && !has_dsum) return WriteRows(shape, g, group.rows, dx, args.flags, unscaled);
    ChangeRows(shape, g, group.rows, [&](size_t row) SOFTHALF_INLINE_LAMBDA {
      return [value = unscaled(row), scale = Splat(norm_of(row).scale)](size_t at, size_t col)
                 SOFTHALF_INLINE_LAMBDA { return value(at, col) * scale; };
    });
    if (has_dsum) {
      LoadGrid(group.Of(args.dsum, call.dsum), group.rows, shape.cols, n, shape.pitch);
      for (size_t at = 0; at < group.rows * shape.pitch; at += kLanes)
        StoreFloats(LoadFloats(g + at) + LoadFloats(n + at), g + at);
    }
    StoreStaged(shape, g, group.rows, dx, args.flags);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
#endif  // !SOFTHALF_ONE_LANE
