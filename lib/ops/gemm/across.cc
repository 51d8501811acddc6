// The GEMM path for products with too few results to fill a vector, such as a dot product. Runs are
// independent, and so are the products of a batch. So each lane takes one of those.
#include "ops/gemm/product.h"
#include "simd/grid.h"
#include "simd/strips.h"
#include "simd/transpose.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kMostLanes = 4 * kStrip;
// A slice of k is transposed in whole steps.
constexpr size_t kLeastSlice = 16, kBestSlice = 64;

bool HasFewResults(const Product& product, size_t most_side, size_t most) {
  return product.k > 0 && Max(product.m, product.n) <= most_side && product.m * product.n <= most &&
         !product.packed && CanVouchFor(product);
}

bool SuitsRuns(const Product& product) {
  return product.k >= kStrip / 2 * kRun &&
         HasFewResults(product, (product.m == 1 ? 2 : 1) * kLanes - 1, 4 * kLanes);
}

bool SuitsBatch(const Batch& batch) {
  return batch.count >= kLanes && HasFewResults(batch.first, kLanes - 1, 4 * kLanes);
}

// The sums of a strip of adjacent runs, for a row and kCols columns that are all contiguous. They
// are transposed in registers, and the columns share the row's.
template <softhalf_dtype kDtype, size_t kCols>
SOFTHALF_NOINLINE void SumAdjacentRuns(const char* a, const char* b, size_t b_stride, float* to) {
  constexpr size_t kStep = TransposeStep(kDtype), kRunBytes = kRun * SizeOf(kDtype);
  constexpr size_t kVectors = DivideUp(kStripVectors, kCols),
                   kShare = kLanes * kStep * SizeOf(kDtype);
  for (size_t first = 0; first < kStrip; first += kVectors * kLanes) {
    Floats sums[kVectors][kCols];
    SOFTHALF_UNROLL
    for (size_t s = 0; s < kVectors * kCols; ++s) sums[s / kCols][s % kCols] = Zeros();
    for (size_t k = 0; k < kRun; k += kStep) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const auto load = [&](const char* line,
                              TransposedStep<kDtype>& into) SOFTHALF_INLINE_LAMBDA {
          // The next strip is fetched in the order of memory.
          SOFTHALF_UNROLL
          for (size_t at = 0; at < kShare; at += kCacheLine)
            Prefetch(line, (kStrip + first) * kRunBytes + (k / kStep * kVectors + v) * kShare + at);
          into.Load(LanePointers(line + first * kRunBytes, kRunBytes, kLanes),
                    v * kLanes * kRun + k);
        };
        TransposedStep<kDtype> step;
        load(a, step);
        Floats row[kStep];
        SOFTHALF_UNROLL
        for (size_t i = 0; i < kStep; ++i) row[i] = step[i];
        SOFTHALF_UNROLL
        for (size_t j = 0; j < kCols; ++j) {
          load(b + j * b_stride, step);
          SOFTHALF_UNROLL
          for (size_t i = 0; i < kStep; ++i)
            sums[v][j] = AddProduct<true>(sums[v][j], row[i], step[i]);
        }
      }
    }
    SOFTHALF_UNROLL
    for (size_t s = 0; s < kVectors * kCols; ++s)
      StoreFloats(sums[s / kCols][s % kCols], to + s % kCols * kStrip + first + s / kCols * kLanes);
  }
}

// Adds the first runs of one row by contiguous columns to the totals. Returns how many.
template <softhalf_dtype kDtype>
size_t AddAdjacentRuns(const Product& product, float* totals) {
  constexpr size_t kMostCols = 4;
  const GemmOperand &a = product.a, &b = product.b;
  if (product.m > 1 || a.dtype != kDtype || b.dtype != kDtype || a.k_stride != 1 || b.k_stride != 1)
    return 0;
  const size_t runs = RoundDown(product.k / kRun, kStrip);
  for (size_t k = 0; k < runs * kRun; k += kStrip * kRun) {
    for (size_t col = 0, cols = 0; col < product.n; col += cols) {
      cols = product.n - col >= kMostCols ? kMostCols : 1;
      float sums[kMostCols * kStrip];
      (cols == 1 ? SumAdjacentRuns<kDtype, 1>
                 : SumAdjacentRuns<kDtype, kMostCols>)(a.Element(0, k), b.Element(col, k),
                                                       b.line_stride * SizeOf(kDtype), sums);
      for (size_t j = 0; j < cols; ++j) {
        float total = totals[col + j];
        for (size_t run = 0; run < kStrip; ++run) total += sums[j * kStrip + run];
        totals[col + j] = total;
      }
    }
  }
  return runs;
}

// Some lines of an operand in each lane. Value k of a line is a row of the stage.
class StagedLines {
 public:
  StagedLines(const GemmOperand& operand, size_t lines, size_t lane_stride, float* stage,
              size_t pitch)
      : operand_(operand), lines_(lines), lane_stride_(lane_stride), stage_(stage), pitch_(pitch) {}

  // Reads along whichever of the two is contiguous.
  void Load(size_t first_lane, size_t lanes, size_t k, size_t depth) {
    const bool is_along_k = operand_.k_stride == 1 || lines_ == 1;
    size_t outer = is_along_k ? lines_ : depth, inner = is_along_k ? depth : lines_;
    const size_t outer_stride = is_along_k ? operand_.line_stride : operand_.k_stride;
    const size_t inner_stride = is_along_k ? operand_.k_stride : operand_.line_stride;
    line_step_ = (is_along_k ? depth : 1) * pitch_;
    k_step_ = (is_along_k ? 1 : lines_) * pitch_;
    if (outer_stride == inner * inner_stride) {
      inner *= outer;
      outer = 1;
    }
    const softhalf_dtype dtype = operand_.dtype;
    const char* from = At(dtype, operand_.Element(0, k), first_lane * lane_stride_);
    for (size_t i = 0; i < outer; ++i, from = At(dtype, from, outer_stride)) {
      LoadGrid({dtype, from, inner_stride, lane_stride_}, inner, lanes, stage_ + i * inner * pitch_,
               pitch_);
      // Each lane is too short a stream for the CPU to foresee.
      const size_t step = lane_stride_ * SizeOf(dtype), bytes = inner * SizeOf(dtype);
      for (size_t lane = 0; step >= kCacheLine && lane < lanes; ++lane) {
        for (size_t at = 0; at < bytes; at += kCacheLine)
          Prefetch(from, (lanes + lane) * step + at);
      }
    }
  }

  const float* Line(size_t line) const { return stage_ + line * line_step_; }
  size_t k_step() const { return k_step_; }

 private:
  const GemmOperand& operand_;
  const size_t lines_, lane_stride_;
  float* const stage_;
  const size_t pitch_;
  size_t line_step_ = 0, k_step_ = 0;
};

// Each result has a row of sums and a row of totals, with a place for each lane.
constexpr size_t FloatsPerLane(const Product& product, size_t slice) {
  return (product.m + product.n) * slice + 2 * product.m * product.n;
}

class Lanes {
 public:
  // The strides lead from the operands of one lane to those of the next.
  Lanes(const Product& product, size_t a_stride, size_t b_stride, Scratch scratch)
      : product_(product),
        slice_(SliceFor(product, scratch.floats)),
        width_(
            Min(RoundDown(Min(scratch.floats, Max(4096, kStrip * FloatsPerLane(product, slice_))) /
                              FloatsPerLane(product, slice_),
                          kStrip),
                kMostLanes)),
        sums_(scratch.data),
        totals_(sums_ + Results() * width_),
        a_(product.a, product.m, a_stride, totals_ + Results() * width_, width_),
        b_(product.b, product.n, b_stride, totals_ + (Results() + product.m * slice_) * width_,
           width_) {}

  // How many lanes it takes at a time. 0 if the scratch is too small.
  size_t width() const { return width_; }
  size_t Results() const { return product_.m * product_.n; }
  const float* sums() const { return sums_; }
  float* totals() const { return totals_; }

  // Sums one run in each of some lanes.
  void SumRun(size_t first_lane, size_t lanes, Range run) {
    if (lanes % kStrip != 0)
      ClearRows(1, (product_.m + product_.n) * slice_ * width_, totals_ + Results() * width_, 0);
    ForEachPiece(run, slice_, [&](Range slice) {
      a_.Load(first_lane, lanes, slice.begin, Count(slice));
      b_.Load(first_lane, lanes, slice.begin, Count(slice));
      product_.fused ? AddSlice<kHasFma>(lanes, Count(slice), slice.begin == run.begin)
                     : AddSlice<false>(lanes, Count(slice), slice.begin == run.begin);
    });
  }

 private:
  static size_t SliceFor(const Product& product, size_t floats) {
    size_t slice = kBestSlice;
    while (slice > kLeastSlice && kStrip * FloatsPerLane(product, slice) > Min(floats, 6144))
      slice /= 2;
    return Min(slice, product.k);
  }

  template <bool kExact>
  SOFTHALF_NOINLINE void AddSlice(size_t lanes, size_t depth, bool is_first) const {
    const size_t a_step = a_.k_step(), b_step = b_.k_step();
    float* row = sums_;
    for (size_t i = 0; i < product_.m; ++i) {
      for (size_t j = 0; j < product_.n; ++j, row += width_) {
        for (size_t lane = 0; lane < lanes; lane += kStrip) {
          const auto load = [&](const float* from) SOFTHALF_INLINE_LAMBDA {
            return LoadStrip(SOFTHALF_FP32, from, lane, kStrip);
          };
          const auto add = [](Floats sum, Floats x, Floats y)
                               SOFTHALF_INLINE_LAMBDA { return AddProduct<kExact>(sum, x, y); };
          Strip sums = is_first ? SplatStrip(0) : load(row);
          const float *a = a_.Line(i), *b = b_.Line(j);
          for (size_t k = 0; k < depth; ++k, a += a_step, b += b_step)
            sums = Map(add, sums, load(a), load(b));
          StoreStrip(SOFTHALF_FP32, sums, row, lane, kStrip);
        }
      }
    }
  }

  const Product& product_;
  const size_t slice_, width_;
  float *const sums_, *const totals_;
  StagedLines a_, b_;
};

}  // namespace

bool MultiplyAcrossRuns(const Product& product, Scratch scratch) {
  if (!SuitsRuns(product)) return false;
  Lanes lanes(product, kRun * product.a.k_stride, kRun * product.b.k_stride, scratch);
  if (lanes.width() == 0) return false;
  const size_t pitch = RoundUp(product.n, kLanes), whole = product.k / kRun;
  float* const totals = lanes.totals();
  ClearRows(product.m, pitch, totals, pitch);
  const auto add = [&](Range runs, size_t depth) {
    lanes.SumRun(runs.begin, Count(runs), {0, depth});
    for (size_t result = 0; result < lanes.Results(); ++result) {
      float& total = totals[result / product.n * pitch + result % product.n];
      float sum = total;
      for (size_t run = 0; run < Count(runs); ++run)
        sum += lanes.sums()[result * lanes.width() + run];
      total = sum;
    }
  };
  {
    const Watch watch(NeedsWatch(product));
    const size_t done = AddAdjacentRuns<SOFTHALF_BF16>(product, totals) +
                        AddAdjacentRuns<SOFTHALF_FP16>(product, totals);
    ForEachPiece({done, whole}, lanes.width(), [&](Range runs) { add(runs, kRun); });
    if (product.k % kRun != 0) add({whole, whole + 1}, product.k % kRun);
    if (watch.Tripped()) return false;
  }
  Finish(product, {0, product.m, 0, product.n}, totals, pitch);
  return true;
}

size_t MultiplyAcrossBatch(const Batch& batch, Range products, Scratch scratch) {
  if (!SuitsBatch(batch)) return products.begin;
  const Product& product = batch.first;
  Lanes lanes(product, batch.a_stride, batch.b_stride, scratch);
  if (lanes.width() == 0) return products.begin;
  // To the epilogue, one row of each product is a matrix, with a column for each lane.
  Product row = product;
  row.c = {nullptr, product.c.dtype, product.c.col_stride, batch.c_stride};
  row.bias = {nullptr, product.bias.dtype, product.bias.col_stride, batch.bias_stride};
  float* const totals = lanes.totals();
  for (size_t first = products.begin; first < products.end; first += lanes.width()) {
    const size_t count = Min(products.end - first, lanes.width());
    const Watch watch(NeedsWatch(product));
    ForEachPiece({0, product.k}, kRun, [&](Range run) {
      lanes.SumRun(first, count, run);
      for (size_t at = 0; at < lanes.Results() * lanes.width(); at += lanes.width()) {
        for (size_t i = at; i < at + count; i += kLanes)
          StoreFloats(
              (run.begin == 0 ? Zeros() : LoadFloats(totals + i)) + LoadFloats(lanes.sums() + i),
              totals + i);
      }
    });
    if (watch.Tripped()) return first;
    for (size_t i = 0; i < product.m; ++i) {
      row.c.data = product.c.Element(i, 0);
      if (product.bias.data != nullptr) row.bias.data = product.bias.Element(i, 0);
      product.epilogue.finish(row, {0, product.n, first, count},
                              totals + i * product.n * lanes.width(), lanes.width());
    }
  }
  return products.end;
}

size_t AcrossScratchFloats(const Batch& batch) {
  const Product& product = batch.first;
  return SuitsBatch(batch) || SuitsRuns(product)
             ? kStrip * FloatsPerLane(product, Min(product.k, 2 * kLeastSlice))
             : 0;
}

}  // namespace softhalf::SOFTHALF_LEVEL
