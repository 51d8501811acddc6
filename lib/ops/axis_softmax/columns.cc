#include "ops/axis_softmax/columns.h"

#include "loops/slow_path.h"
#include "simd/elementary.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kStageFloats = kIsFrugal ? 32 : 2048;
// For the partial sums of all columns.
constexpr size_t kPartialFloats = SPEC_ROW_LANES * (kIsFrugal ? kLanes : 64);

// A number for each column.
struct PerColumn {
  SOFTHALF_INLINE Floats At(size_t j) const { return LoadFloats(values + j); }
  SOFTHALF_INLINE void Set(size_t j, Floats x) { StoreFloats(x, values + j); }

  float values[kMostColumns];
};

// Columns that fit the stage are read once, and their exponentials computed once. Longer ones are
// read again in each pass, chunk by chunk.
struct Work {
  explicit Work(const Columns& columns)
      : job(columns),
        length(job.x.rows->count()),
        pitch(RoundUp(job.count, kLanes)),
        chunk(kStageFloats / pitch / (IsBackward() ? 2 : 1)) {}

  bool IsBackward() const { return job.kind >= Columns::kBackward; }
  bool Fits() const { return length <= chunk; }
  float* Gradients() { return stage + chunk * pitch; }

  void Read(Range rows) {
    LoadSheet(job.x, rows, job.count, stage, pitch);
    if (IsBackward()) LoadSheet(job.dy, rows, job.count, Gradients(), pitch);
  }

  const Columns& job;
  size_t length, pitch, chunk;
  PerColumn shifts, sums, maxima;
  PerColumn factors;  // of an exponential; or else what is subtracted, or backward the sum
  alignas(kStageAlignment) float stage[kStageFloats];
};

struct Partials {
  float values[kPartialFloats], errors[kPartialFloats];
};

// Sums term(at, j) down each column, where `at` is the element's place on the stage. Before that,
// prepare(rows) is called for each chunk.
template <class Prepare, class Term>
SOFTHALF_INLINE void SumColumns(Work& work, Partials& partials, bool is_read, PerColumn& sums,
                                const Prepare& prepare, const Term& term) {
  const size_t pitch = work.pitch, used = Min(work.length, SPEC_ROW_LANES);
  if (!kIsFrugal && used <= 4) {  // Each partial sum has one term, and they fit the registers.
    if (!is_read) work.Read({0, used});
    prepare(used);
    for (size_t j = 0; j < pitch; j += kLanes) {
      const auto pair = [&](size_t row) SOFTHALF_INLINE_LAMBDA {
        const RowSum::Partial first = {Zeros() + term(row * pitch + j, j), Zeros()};
        if (row + 2 >= used) return first;
        return RowSum::Merged(first, {Zeros() + term((row + 2) * pitch + j, j), Zeros()});
      };
      sums.Set(j, RowSum::ResultOf(used > 1 ? RowSum::Merged(pair(0), pair(1)) : pair(0)));
    }
    return;
  }
  float *const values = partials.values, *const errors = partials.errors;
  const auto partial = [&](size_t at) SOFTHALF_INLINE_LAMBDA {
    return RowSum::Partial{LoadFloats(values + at), LoadFloats(errors + at)};
  };
  const auto keep = [&](size_t at, const RowSum::Partial& sum) SOFTHALF_INLINE_LAMBDA {
    StoreFloats(sum.value, values + at);
    StoreFloats(sum.error, errors + at);
  };
  ForEachPiece({0, work.length}, work.chunk, [&](Range rows) SOFTHALF_INLINE_LAMBDA {
    if (!is_read || !work.Fits()) work.Read(rows);
    prepare(Count(rows));
    for (size_t row = rows.begin, at = 0; row < rows.end; ++row, at += pitch) {
      const size_t own = row % SPEC_ROW_LANES * pitch;
      for (size_t j = 0; j < pitch; j += kLanes) {
        const Floats x = term(at + j, j);
        keep(own + j, row < SPEC_ROW_LANES ? RowSum::Partial{Zeros() + x, Zeros()}
                                           : RowSum::Added(partial(own + j), x));
      }
    }
  });
  // Partial sums that got no term are left out.
  for (size_t half = SPEC_ROW_LANES / 2; half > 1; half /= 2) {
    const size_t end = (Min(Max(used, half), 2 * half) - half) * pitch;
    for (size_t at = 0; at < end; at += kLanes)
      keep(at, RowSum::Merged(partial(at), partial(at + half * pitch)));
  }
  for (size_t j = 0; j < pitch; j += kLanes)
    sums.Set(j, RowSum::ResultOf(used > 1 ? RowSum::Merged(partial(j), partial(pitch + j))
                                          : partial(j)));
}

void Exponentiate(Work& work, size_t rows) {
  const size_t pitch = work.pitch;
  for (size_t i = 0; i < rows; ++i) {
    ExpInPlace<kWatched>(work.stage + i * pitch, pitch, spec_exp_floor(0), 0,
                         [&](Floats z, size_t j)
                             SOFTHALF_INLINE_LAMBDA { return z - work.shifts.At(j); });
  }
}

void FindShifts(Work& work) {
  const Floats hidden = Pattern(SPEC_MINUS_INFINITY);
  const size_t pitch = work.pitch, length = work.length;
  ForEachPiece({0, length}, work.chunk, [&](const Range rows) SOFTHALF_INLINE_LAMBDA {
    work.Read(rows);
    for (size_t j = 0; j < pitch; j += kLanes) {
      Floats largest = LoadFloats(work.stage + j);
      if (rows.begin > 0) largest = hn::Max(largest, work.shifts.At(j));
      for (size_t i = 1; i < Count(rows); ++i)
        largest = hn::Max(largest, LoadFloats(work.stage + i * pitch + j));
      // Adding +0 turns -0 into +0: CPUs disagree on which of the two is larger.
      work.shifts.Set(j, rows.end < length
                             ? largest
                             : hn::IfThenZeroElse(largest == hidden, largest + Zeros()));
    }
  });
}

// As SoftmaxRow::SumSplit. For cross-entropy it leaves the exponentials on the stage.
void SumSplit(Work& work, Partials& partials) {
  ClearRows(1, work.pitch, work.maxima.values, 0);
  const bool keeps = work.job.kind == Columns::kCrossEntropy;
  SumColumns(
      work, partials, true, work.sums, [](size_t) {},
      [&](size_t at, size_t j) SOFTHALF_INLINE_LAMBDA {
        const Floats shifted = LoadFloats(work.stage + at) - work.shifts.At(j);
        const Floats lifted = Exp<kWatched>(shifted, SPEC_LIFT);
        const Mask is_maximum = shifted == Zeros();
        work.maxima.Set(j, AsFloats(AsBits(work.maxima.At(j)) -
                                    AsBits(hn::VecFromMask(FloatTag(), is_maximum))));
        if (keeps)
          StoreFloats(
              hn::IfThenZeroElse(shifted < Splat(spec_exp_floor(0)), lifted) * Splat(SPEC_UNLIFT),
              work.stage + at);
        return hn::IfThenZeroElse(is_maximum, lifted);
      });
  for (size_t j = 0; j < work.pitch; j += kLanes) {
    const Floats maxima = hn::ConvertTo(FloatTag(), hn::BitCast(IntTag(), work.maxima.At(j)));
    const Floats rest =
        hn::IfThenZeroElse(work.sums.At(j) < Splat(0x1p-62f), work.sums.At(j)) * Splat(SPEC_UNLIFT);
    work.maxima.Set(j, maxima);
    work.sums.Set(j, rest);
    work.factors.Set(j, Log1p((maxima - Splat(1)) + rest));
  }
}

SOFTHALF_NOINLINE void MeasureColumns(Work* given) {
  Work& work = *given;
  Partials partials;
  if (work.IsBackward()) {
    const bool is_log = work.job.kind == Columns::kLogBackward;
    return SumColumns(
        work, partials, false, work.factors, [](size_t) {},
        [&](size_t at, size_t) SOFTHALF_INLINE_LAMBDA {
          const Floats dy = LoadFloats(work.Gradients() + at);
          return is_log ? dy : LoadFloats(work.stage + at) * dy;
        });
  }
  FindShifts(work);
  if (work.job.kind != Columns::kSoftmax) return SumSplit(work, partials);
  SumColumns(
      work, partials, true, work.sums,
      [&](size_t rows) SOFTHALF_INLINE_LAMBDA { Exponentiate(work, rows); },
      [&](size_t at, size_t) SOFTHALF_INLINE_LAMBDA { return LoadFloats(work.stage + at); });
  for (size_t j = 0, pitch = work.pitch; j < pitch; j += kLanes) {
    work.maxima.Set(j, Zeros());
    work.factors.Set(j, Divide(Splat(1), work.sums.At(j)));
  }
}

// The results of some rows of the stage.
void FindResults(Work* given, Range rows, float* results) {
  Work& work = *given;
  const softhalf_flags flags = work.job.flags;
  const Floats masked = (flags & SOFTHALF_ZERO_MASKED_ROWS) != 0 ? Zeros() : Pattern(SPEC_NAN);
  const auto write = [&](const auto& result) SOFTHALF_INLINE_LAMBDA {
    const size_t pitch = work.pitch;
    for (size_t j = 0; j < pitch; j += kLanes) {
      const Floats factor = work.factors.At(j),
                   shift = work.IsBackward() ? Zeros() : work.shifts.At(j);
      const Mask is_masked =
          (work.IsBackward() ? Splat(1) : work.maxima.At(j) + work.sums.At(j)) == Zeros();
      for (size_t i = 0, at = rows.begin * pitch + j; i < Count(rows); ++i, at += pitch) {
        const Floats y = result(LoadFloats(work.stage + at), at, shift, factor);
        StoreFloats(Flushed(flags, hn::IfThenElse(is_masked, masked, y)), results + i * pitch + j);
      }
    }
  };
  const auto dy = [&](size_t at)
                      SOFTHALF_INLINE_LAMBDA { return LoadFloats(work.Gradients() + at); };
  if (work.job.kind == Columns::kLogSoftmax) {
    write([](Floats z, size_t, Floats shift, Floats log_sum)
              SOFTHALF_INLINE_LAMBDA { return (z - shift) - log_sum; });
  } else if (work.job.kind == Columns::kBackward) {
    write([&](Floats y, size_t at, Floats, Floats sum)
              SOFTHALF_INLINE_LAMBDA { return y * (dy(at) - sum); });
  } else if (work.job.kind == Columns::kLogBackward) {
    write([&](Floats y, size_t at, Floats, Floats sum) SOFTHALF_INLINE_LAMBDA {
      return dy(at) - Exp<kWatched>(hn::IfThenZeroElse(y > Zeros(), y)) * sum;
    });
  } else {
    const bool is_kept = work.Fits();
    write([&](Floats z, size_t, Floats shift, Floats factor)
              SOFTHALF_INLINE_LAMBDA { return (is_kept ? z : Exp<kWatched>(z - shift)) * factor; });
  }
}

// From the logit at each target: the loss, the factor of the exponentials, and the gradient there.
void FindLosses(Work* given, const PerColumn* logits, PerColumn* losses, PerColumn* factors,
                PerColumn* gradients) {
  const Work& work = *given;
  const softhalf_flags flags = work.job.flags;
  for (size_t j = 0; j < work.pitch; j += kLanes) {
    const Floats shifted = logits->At(j) - work.shifts.At(j), maxima = work.maxima.At(j);
    const Floats rest = hn::IfThenElse(maxima == Zeros(), Pattern(SPEC_NAN), work.sums.At(j));
    losses->Set(
        j, Flushed(flags, hn::IfThenElse(hn::IsNaN(rest), rest, work.factors.At(j) - shifted)));
    const Floats factor = Divide(Splat(work.job.gradient_scale), maxima + rest);
    factors->Set(j, factor);
    gradients->Set(j, Flushed(flags, ((Exp<kWatched>(shifted) - maxima) - rest) * factor));
  }
}

}  // namespace

SOFTHALF_TWIN(MeasureColumns);
SOFTHALF_TWIN(FindResults);
SOFTHALF_TWIN(FindLosses);

namespace {

SOFTHALF_NOINLINE void WriteLosses(Work& work, PerColumn& at_targets) {
  const Columns& job = work.job;
  const size_t stride = job.x.rows->stride();
  PerColumn logits = {}, losses, factors;
  for (size_t j = 0; j < job.count; ++j) {
    if (job.targets[j] != SIZE_MAX)
      logits.values[j] =
          LoadOne(job.x.dtype, job.x.data, j * job.x.col_stride + job.targets[j] * stride);
  }
  Exactly<FindLosses>(&work, &logits, &losses, &factors, &at_targets);
  for (size_t j = 0; j < work.pitch; j += kLanes) work.factors.Set(j, factors.At(j));
  for (size_t j = 0; j < job.count; ++j)
    job.losses[j] = job.targets[j] == SIZE_MAX ? 0 : losses.values[j];
}

}  // namespace

size_t ColumnsAtOnce(size_t length, bool is_backward) {
  const size_t fitting = kStageFloats / (is_backward ? 2 : 1) / length;
  // Columns that are read in chunks might as well be read in whole cache lines.
  const size_t most = Min(kPartialFloats / Min(length, SPEC_ROW_LANES), kMostColumns);
  return Max(RoundDown(fitting >= 2 * kLanes ? Min(fitting, most) : most, kLanes), 1);
}

void Normalise(const Columns& columns) {
  Work work(columns);
  Exactly<MeasureColumns>(&work);
  const bool has_targets = columns.kind == Columns::kCrossEntropy;
  PerColumn at_targets;
  if (has_targets) WriteLosses(work, at_targets);
  if (!columns.y.present()) return;
  constexpr size_t kResultFloats = kStageFloats / 3;
  ForEachPiece({0, work.length}, work.chunk, [&](Range chunk) {
    if (!work.Fits()) work.Read(chunk);
    ForEachPiece(chunk, kResultFloats / work.pitch, [&](Range rows) {
      alignas(kStageAlignment) float results[kResultFloats];
      Exactly<FindResults>(&work, Range{rows.begin - chunk.begin, rows.end - chunk.begin},
                           &results[0]);
      for (size_t j = 0; has_targets && j < columns.count; ++j) {
        const size_t target = columns.targets[j];
        if (target >= rows.begin && target < rows.end)
          results[(target - rows.begin) * work.pitch + j] = at_targets.values[j];
        for (size_t i = 0; target == SIZE_MAX && i < Count(rows); ++i)
          results[i * work.pitch + j] = 0;
      }
      StoreSheet(results, work.pitch, rows, columns.count, columns.y);
    });
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
