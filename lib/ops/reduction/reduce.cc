#include "ops/reduction/reduce.h"

#include "ops/reduction/fold.h"
#include "ops/reduction/op.h"
#include "spec/functions.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Reduces one group of lines after the other.
class Reducer {
 public:
  Reducer(const softhalf_context& context, const softhalf_reduce_args& args, const Stream<void>& y)
      : context_(context), args_(args), y_(y) {}

  void Run(const Sheet<const void>& x, Range lines) {
    x_ = x;
    lines_ = Count(lines);
    count_ = static_cast<float>(x.rows->count());
    const softhalf_reducer reducer = args_.reducer;
    if (reducer == SOFTHALF_ARGMAX || reducer == SOFTHALF_ARGMIN) return FindIndices(lines);
    if (reducer == SOFTHALF_SUM || reducer == SOFTHALF_MEAN) Take(Term::kValue, results_);
    if (reducer == SOFTHALF_MEAN) Each([&](size_t i) { results_[i] /= count_; });
    if (reducer == SOFTHALF_MAX) Take(Term::kLargest, results_);
    if (reducer == SOFTHALF_MIN) Take(Term::kSmallest, results_);
    if (reducer == SOFTHALF_VARIANCE) FindVariances();
    if (reducer == SOFTHALF_NORM) FindNorms();
    if (reducer == SOFTHALF_LOGSUMEXP) FindLogSums();
    StoreResults(results_.values, lines, y_, args_.flags);
  }

 private:
  template <class Body>
  SOFTHALF_INLINE void Each(const Body& body) const {
    for (size_t i = 0, lines = lines_; i < lines; ++i) body(i);
  }

  void Take(Term term, PerLine& to) const {
    FoldLines(context_, {term, x_, {}, lines_, centres_, scales_}, to);
  }

  // Returns whether any scale is not 1.
  bool SumSquares() {
    Each([&](size_t i) { scales_[i] = 1; });
    Take(Term::kSquare, results_);
    uint32_t again = 0;
    Each([&](size_t i) { again |= spec_squares_need_rescale(results_[i]); });
    if (again == 0) return false;
    Each([&](size_t i) { scales_[i] = spec_squares_rescale(results_[i]); });
    Take(Term::kSquare, results_);
    return true;
  }

  void FindVariances() {
    if (count_ <= args_.correction)
      return Each([&](size_t i) { results_[i] = spec_float(SPEC_NAN); });
    LoadSheet(x_, {0, 1}, lines_, centres_.values, 0);
    Take(Term::kDistance, results_);
    Each([&](size_t i) { centres_[i] += results_[i] / count_; });
    const bool is_scaled = SumSquares();
    const float divisor = count_ - args_.correction;
    Each([&](size_t i) { results_[i] /= divisor; });
    if (is_scaled) Each([&](size_t i) { results_[i] = results_[i] / scales_[i] / scales_[i]; });
  }

  void FindNorms() {
    const bool is_scaled = SumSquares();
    if (kVectorsFlush) {
      Each([&](size_t i) { results_[i] = spec_sqrt(results_[i]); });
    } else {
      for (size_t i = 0; i < lines_; i += kLanes)
        StoreFloats(SquareRoot(LoadFloats(&results_[i])), &results_[i]);
    }
    if (is_scaled) Each([&](size_t i) { results_[i] /= scales_[i]; });
  }

  void FindLogSums() {
    Take(Term::kLargest, centres_);
    Take(Term::kExp, results_);
    Each([&](size_t i) {
      results_[i] = IsFinite(centres_[i]) ? centres_[i] + spec_log1p(results_[i] - 1) : centres_[i];
    });
  }

  void FindIndices(Range lines) {
    Take(args_.reducer == SOFTHALF_ARGMAX ? Term::kLargest : Term::kSmallest, centres_);
    size_t indices[kMostLines];
    FindCentres({Term::kMatch, x_, {}, lines_, centres_, scales_}, indices);
    y_.walk.ForEachRun(lines, [&](size_t done, size_t offset, size_t length) {
      for (size_t i = 0; i < length; ++i)
        PutIndex(y_.dtype, y_.data, offset + i * y_.walk.stride(),
                 static_cast<int64_t>(indices[done + i]));
    });
  }

  const softhalf_context& context_;
  const softhalf_reduce_args& args_;
  const Stream<void>& y_;
  Sheet<const void> x_ = {};
  size_t lines_ = 0;
  float count_ = 0;
  PerLine centres_, scales_, results_;
};

}  // namespace

void ReduceTensor(const softhalf_context& context, const softhalf_reduce_args& args, const void* x,
                  void* y) {
  // An extreme has no order, so it takes that of the memory.
  const bool is_extreme = args.reducer == SOFTHALF_MAX || args.reducer == SOFTHALF_MIN;
  const AxisOrder kept = AxisOrder::AsStored(args.x, ~args.axes);
  const Lines<const void> lines(
      args.x, x, kept, (is_extreme ? AxisOrder::AsStored : AxisOrder::RowMajor)(args.x, args.axes));
  const Stream<void> results = {args.y.dtype, y, {op::WithReducedAxes(args), kept}};
  const LineGroups groups(lines.across.count(), lines.across.run(),
                          LinesAtOnce(lines.Columns(0), lines.across.run()));
  ShareItems(context, groups.count(), groups.width() * lines.along.count(),
             [&](const softhalf_context& own, Range share) {
               Reducer reducer(own, args, results);
               for (size_t i = share.begin; i < share.end; ++i)
                 reducer.Run(lines.Columns(groups[i].begin), groups[i]);
             });
}

template <>
void Compute(const softhalf_context& context, const softhalf_reduce_args& args,
             const op::Reduce& call) {
  ReduceTensor(context, args, call.x, call.y);
}

}  // namespace softhalf::SOFTHALF_LEVEL
