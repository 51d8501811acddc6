// Short rows, a few at a time. Each is widened to a stage, and read there in the usual order. Then
// all of them end their sums together, one in each lane, as they do the divisions and roots that
// follow. Alone, a short row would spend most of its time waiting for those.
#ifndef SOFTHALF_LOOPS_ROW_GROUPS_H_
#define SOFTHALF_LOOPS_ROW_GROUPS_H_

#include "loops/spans.h"
#include "simd/grid.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {

// Where vectors flush, a row needs its own slow path.
constexpr bool kGroupsRows = kLanes > 1 && !SOFTHALF_COMPACT && !kVectorsFlush;

// Consecutive rows of one matrix.
struct RowGroup {
  template <class Void>
  SOFTHALF_INLINE Grid<Void> Of(const softhalf_layout& layout, Void* data, size_t col = 0) const {
    return {layout.dtype, At(layout.dtype, RowOf(layout, data, first), col),
            layout.rows == 1 ? 0 : layout.row_stride, 1};
  }
  SOFTHALF_INLINE RowIndex Row(size_t i) const {
    return {first.batch, first.row + i, first.flat + i};
  }

  RowIndex first;
  size_t rows;
};

// Calls body(group) for groups of at most `most` that cover some rows, counted through the batch.
template <class Body>
SOFTHALF_INLINE void ForEachGroup(const softhalf_layout& layout, Range rows, size_t most,
                                  const Body& body) {
  if (Count(rows) == 0) return;
  for (RowGroup group = {RowAt(layout, rows.begin), 0}; group.first.flat < rows.end;
       group.first = RowAfter(layout, group.Row(group.rows - 1))) {
    group.rows = Min(Min(most, layout.rows - group.first.row), rows.end - group.first.flat);
    body(group);
  }
}

// Calls body(rows) on all threads, for shares of all rows.
template <class Body>
SOFTHALF_INLINE void ShareRowRanges(const softhalf_context& context, const softhalf_layout& layout,
                                    const Body& body) {
  const size_t tasks = RowTasks(context.threads, layout);
  RunTasks(context, tasks,
           [&](size_t task) { body(Partition(layout.batch * layout.rows, tasks, task)); });
}

#if !SOFTHALF_ONE_LANE

// The shape of a stage, whose rows are padded to whole vectors.
struct StagedRows {
  SOFTHALF_INLINE StagedRows(size_t width, size_t floats)
      : cols(width),
        pitch(RoundUp(width, kLanes)),
        most(Min(floats / pitch, kMost) >= kLanes ? RoundDown(Min(floats / pitch, kMost), kLanes)
                                                  : floats / pitch),
        last(hn::FirstN(FloatTag(), width + kLanes - pitch)) {}

  static constexpr size_t kMost = 64;

  size_t cols, pitch;
  size_t most;  // rows
  Mask last;    // the lanes of a row's last vector that are its own
};

// A number for each row of a stage.
struct PerRow {
  SOFTHALF_INLINE Floats Of(size_t row) const { return Splat(values[row]); }
  SOFTHALF_INLINE void Set(size_t row, Floats x) { StoreFloats(x, values + row); }

  float values[StagedRows::kMost];
};

namespace row_groups {

// Before: a vector of each of two rows. After: the lower halves of what is left of both, and the
// upper.
template <size_t kWidth, class Vector>
SOFTHALF_INLINE void Exchange(Vector& a, Vector& b) {
  if constexpr (hwy::IsSame<Vector, RowSum::Partial>()) {
    Exchange<kWidth>(a.value, b.value);
    Exchange<kWidth>(a.error, b.error);
  } else {
    const hn::DFromV<Vector> tag;
    const Vector left = a, right = b;
    a = kWidth == 4 ? hn::ConcatLowerLower(tag, right, left)
                    : hn::InterleaveLower(tag, left, right);
    b = kWidth == 4 ? hn::ConcatUpperUpper(tag, right, left)
                    : hn::InterleaveUpper(tag, left, right);
  }
}

}  // namespace row_groups

// Halve, for kLanes rows at once. Lane r of the result is that of value_of(r), or of `unused` from
// row `rows` on. The first kUnrolled rows must exist.
template <size_t kUnrolled = 0, class Value, class ValueOf, class Merge>
SOFTHALF_INLINE Value HalveRows(size_t rows, Value unused, const ValueOf& value_of,
                                const Merge& merge) {
  Value x[kLanes];
  SOFTHALF_UNROLL
  for (size_t r = 0; r != kUnrolled; ++r) x[r] = value_of(r);
  for (size_t r = kUnrolled; r < Min(rows, kLanes); ++r) x[r] = value_of(r);
  for (size_t r = rows; r < kLanes; ++r) x[r] = unused;
  const auto pair = [&](auto width, Value a, Value b) SOFTHALF_INLINE_LAMBDA {
    row_groups::Exchange<decltype(width)() + size_t{0}>(a, b);
    return merge(a, b);
  };
  const auto quarter = [&](size_t r) SOFTHALF_INLINE_LAMBDA {
    return kLanes == 8 ? pair(Constant<4>(), x[r], x[(r + 4) % kLanes]) : x[r];
  };
  return pair(Constant<1>(), pair(Constant<2>(), quarter(0), quarter(2)),
              pair(Constant<2>(), quarter(1), quarter(3)));
}

// The partial sums of a row, of which only the first vectors need have had a term. A first term is
// taken as it is: the sign of a zero is lost in the end anyway.
class ShortSum {
 public:
  // Calls body(slot) for each slot.
  template <class Body>
  static SOFTHALF_INLINE void ForEachSlot(const Body& body) {
    SOFTHALF_UNROLL
    for (size_t slot = 0; slot < kSlots; ++slot) body(slot);
  }

  SOFTHALF_INLINE void Start(size_t slot, Floats term) { partials_[slot] = {term, Zeros()}; }
  SOFTHALF_INLINE void Add(size_t slot, Floats term) {
    partials_[slot] = RowSum::Added(partials_[slot], term);
  }

  // For HalveRows. The row has `pitch` terms, or more.
  SOFTHALF_INLINE RowSum::Partial Merged(size_t pitch) {
    if (pitch == kLanes) return partials_[0];
    MergeSlots(partials_, [](RowSum::Partial a, RowSum::Partial b)
                              SOFTHALF_INLINE_LAMBDA { return RowSum::Merged(a, b); });
    return partials_[0];
  }

 private:
  RowSum::Partial partials_[kSlots];
};

// Ends the sums partial_of(r), with row r in lane r.
template <size_t kUnrolled = 0, class PartialOf>
SOFTHALF_INLINE Floats FinishSums(size_t rows, const PartialOf& partial_of) {
  const auto merge = [](RowSum::Partial a, RowSum::Partial b)
                         SOFTHALF_INLINE_LAMBDA { return RowSum::Merged(a, b); };
  return RowSum::ResultOf(
      HalveRows<kUnrolled>(rows, RowSum::Partial{Zeros(), Zeros()}, partial_of, merge));
}

// RowSum of term(row, at) for up to kLanes rows from `first` on, where `at` is a place on the
// stage.
template <class Term>
SOFTHALF_INLINE Floats SumRows(const StagedRows& shape, Range rows, const Term& term) {
  const size_t pitch = shape.pitch;
  const Mask last = shape.last;
  if (pitch == kLanes && Count(rows) == kLanes) {
    return FinishSums<kLanes>(kLanes, [&](size_t r) SOFTHALF_INLINE_LAMBDA {
      return RowSum::Partial{
          hn::IfThenElseZero(last, term(rows.begin + r, (rows.begin + r) * kLanes)), Zeros()};
    });
  }
  return FinishSums(Count(rows), [&](size_t r) SOFTHALF_INLINE_LAMBDA {
    const size_t row = rows.begin + r;
    const auto at = [&](size_t i) SOFTHALF_INLINE_LAMBDA {
      const Floats x = term(row, row * pitch + i);
      return i + kLanes == pitch ? hn::IfThenElseZero(last, x) : x;
    };
    ShortSum sum;
    ShortSum::ForEachSlot([&](size_t slot) SOFTHALF_INLINE_LAMBDA {
      sum.Start(slot, slot * kLanes < pitch ? at(slot * kLanes) : Zeros());
    });
    for (size_t i = SPEC_ROW_LANES; i < pitch; i += SPEC_ROW_LANES) {
      ShortSum::ForEachSlot([&](size_t slot) SOFTHALF_INLINE_LAMBDA {
        if (i + slot * kLanes < pitch) sum.Add(slot, at(i + slot * kLanes));
      });
    }
    return sum.Merged(pitch);
  });
}

// Rounds the rows of a stage, and obeys SOFTHALF_FLUSH_TINY.
SOFTHALF_INLINE void StoreStaged(const StagedRows& shape, float* stage, size_t rows,
                                 const Grid<void>& to, softhalf_flags flags) {
  for (size_t i = 0; Flushes(flags) && i < rows * shape.pitch; i += kLanes)
    StoreFloats(FlushBelow(LoadFloats(stage + i), SPEC_TINY_RESULT), stage + i);
  StoreGrid(stage, shape.pitch, rows, shape.cols, to);
}

// Replaces each vector of a stage by change(row)(at, col).
template <class Change>
SOFTHALF_INLINE void ChangeRows(const StagedRows& shape, float* stage, size_t rows,
                                const Change& change) {
  const size_t pitch = shape.pitch;
  if (pitch == kLanes) {
    for (size_t row = 0; row < rows; ++row)
      StoreFloats(change(row)(row * kLanes, 0), stage + row * kLanes);
    return;
  }
  for (size_t row = 0, at = 0; row < rows; ++row) {
    const auto value = change(row);
    for (size_t col = 0; col < pitch; col += kLanes, at += kLanes)
      StoreFloats(value(at, col), stage + at);
  }
}

#endif  // !SOFTHALF_ONE_LANE

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_ROW_GROUPS_H_
