#include "ops/softmax/row.h"

#include "loops/slow_path.h"
#include "simd/functions.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Where vectors flush, Sum lifts its exponentials by a power of two. That changes no rounding, and
// keeps the sum's error terms normal. The exponential itself is 1 wherever a flush could touch it.
constexpr int kSumLift = kVectorsFlush ? SPEC_LIFT : 0;

bool IsSubnormal(float x) { return (spec_bits(x) & SPEC_MAGNITUDE) - 1 < 0x007FFFFF; }

// Sums take whole rounds of 16, so chunks are padded with -Inf, whose exponential adds nothing.
constexpr size_t Padded(size_t count) {
  return kLanes == 1 ? count : RoundUp(count, SPEC_ROW_LANES);
}

// Writes a chunk of logits to `z`, and returns the largest. If one is NaN the result may be any of
// them, which does not matter, since the row's sum is then NaN.
float DecodeLogits(const Logits& logits, size_t begin, size_t count, float* z) {
  const softhalf_dtype mask_dtype = logits.mask_dtype;
  const void* x = At(logits.dtype, logits.x, begin);
  const void* mask =
      static_cast<const char*>(logits.mask) + begin * softhalf_dtype_size(mask_dtype);
  const Floats scale = Splat(logits.scale);
  const Floats hidden = Pattern(SPEC_MINUS_INFINITY);
  Floats largest[2] = {hidden, hidden};
  const auto decode = [&](auto dtype, auto mask_type, auto scales) SOFTHALF_INLINE_LAMBDA {
    ForEachSlot(count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      Floats logit = Load(dtype, x, i, lanes);
      if (scales) logit = scale * logit;
      if (mask_type == SOFTHALF_BOOL) {
        logit = hn::IfThenElse(LoadBooleans(mask, i, lanes), logit, hidden);
      } else if (mask_type != SOFTHALF_NONE) {
        logit = logit + Load(mask_type, mask, i, lanes);
      }
      if (lanes < kLanes) logit = hn::IfThenElse(hn::FirstN(FloatTag(), lanes), logit, hidden);
      StoreFloats(logit, z + i);
      Floats& most = largest[kLanes == 1 ? 0 : slot % 2];
      most = kLanes == 1 ? Select(logit > most, logit, most) : hn::Max(most, logit);
    });
  };
  if (!SOFTHALF_COMPACT && mask_dtype == SOFTHALF_NONE) {
    WithConstant(logits.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      if (logits.scale == 1) return decode(dtype, Constant<SOFTHALF_NONE>(), false);
      decode(dtype, Constant<SOFTHALF_NONE>(), true);
    });
  } else {
    decode(logits.dtype, mask_dtype, true);
  }
  for (size_t i = RoundUp(count, kLanes); i < Padded(count); i += kLanes)
    StoreFloats(hidden, z + i);
  return LargestLane(hn::Max(largest[0], largest[1]));
}

void Exponentiate(float* z, size_t count, float shift, int lift) {
  ExpInPlace(z, count, spec_exp_floor(0), lift,
             [&](Floats logit, size_t) SOFTHALF_INLINE_LAMBDA { return logit - Splat(shift); });
}

// a * b where vectors flush. A softmax's tail underflows as a matter of course, so only the vectors
// that hold such a product take the scalar unit.
SOFTHALF_INLINE Floats MultiplyKeepingSubnormals(Floats a, float b) {
  const Floats product = a * Splat(b);
  const Mask kept = hn::And(MagnitudeAbove(product, 0), MagnitudeBelow(product, SPEC_INFINITY));
  if (hn::AllTrue(FloatTag(), hn::Or(kept, MagnitudeBelow(a, 1)))) return product;
  float lanes[kLanes];
  StoreFloats(a, lanes);
  for (float& lane : lanes) lane *= b;
  return LoadFloats(lanes);
}

void WriteProducts(const float* z, float factor, const RowOutput output, size_t count) {
  const auto write = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach<kUnwatched>(dtype, output.data, count, output.flush_tiny,
                          [&](size_t i, size_t)
                              SOFTHALF_INLINE_LAMBDA { return LoadFloats(z + i) * Splat(factor); });
  };
  WithDtypes(write, output.dtype);
}

void WriteDifferences(const float* z, float shift, float log_sum, const RowOutput output,
                      size_t count) {
  const auto write = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach(dtype, output.data, count, output.flush_tiny,
              [&](size_t i, size_t) SOFTHALF_INLINE_LAMBDA {
                return (LoadFloats(z + i) - Splat(shift)) - Splat(log_sum);
              });
  };
  WithDtypes(write, output.dtype);
}

SoftmaxRow::SplitSum SumSplitOnce(SoftmaxRow& row, bool then_write_scaled) {
  return row.SumSplitUnwatched(then_write_scaled);
}

}  // namespace

SOFTHALF_TWIN(DecodeLogits);
SOFTHALF_TWIN(WriteDifferences);
SOFTHALF_TWIN(SumSplitOnce);

SoftmaxRow::SoftmaxRow(const Logits& logits, Scratch scratch) : logits_(logits), scratch_(scratch) {
  float largest = spec_float(SPEC_MINUS_INFINITY);
  for (size_t begin = 0; begin < logits.count; begin += scratch.floats) {
    const float chunk = Exactly<DecodeLogits>(
        logits, begin, Min(logits.count - begin, scratch.floats), scratch.data);
    if (chunk > largest) largest = chunk;
  }
  // Adding +0 turns -0 into +0: CPUs disagree on which of the two is larger.
  shift_ = spec_bits(largest) == SPEC_MINUS_INFINITY ? 0.0f : largest + 0.0f;
}

template <class Body>
void SoftmaxRow::ForEachChunk(const Body& body) {
  for (size_t begin = 0; begin < logits_.count; begin += scratch_.floats) {
    const size_t count = Min(logits_.count - begin, scratch_.floats);
    if (count < logits_.count) Exactly<DecodeLogits>(logits_, begin, count, scratch_.data);
    body(begin, count);
  }
}

float SoftmaxRow::Sum(const Upcoming& upcoming) {
  constexpr size_t kTogether = 4;
  constexpr size_t kWidth = hn::MaxLanes(WideTag());
  constexpr size_t kStep = kTogether * kWidth;
  float* const z = scratch_.data;
  const auto shift = hn::Set(WideTag(), shift_);
  const Upcoming wanted = upcoming;
  is_lifted_ = true;
  RowSum sum;
  ForEachChunk([&](size_t begin, size_t count) SOFTHALF_INLINE_LAMBDA {
    size_t done = 0;
    for (; kStep % SPEC_ROW_LANES == 0 && count - done >= kStep; done += kStep) {
      float* const values = z + done;
      wanted.Fetch(begin + done, kStep);
      hn::Vec<WideTag> x[kTogether];
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kTogether; ++v)
        x[v] = hn::LoadU(WideTag(), values + v * kWidth) - shift;
      ExpEach(x, spec_exp_floor(0), kSumLift);
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kTogether; ++v) hn::StoreU(x[v], WideTag(), values + v * kWidth);
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kStep / kLanes; ++v)
        sum.AddNonNegative(v % kSlots, LoadFloats(values + v * kLanes));
    }
    if (done == count) return;
    Exponentiate(z + done, Padded(count - done), shift_, kSumLift);
    ForEachSlot(Padded(count - done), [&](size_t slot, size_t i, size_t) SOFTHALF_INLINE_LAMBDA {
      sum.Add(slot, LoadFloats(z + done + i));
    });
  });
  return sum.Finish();
}

SoftmaxRow::SplitSum SoftmaxRow::SumSplit(bool then_write_scaled) {
  if constexpr (!kVectorsFlush) return SumSplitUnwatched(then_write_scaled);
  const Watch watch(true);
  const SplitSum sum = Opaque<SumSplitOnce>()(*this, then_write_scaled);
  if (!watch.Tripped()) return sum;
  if (logits_.count <= scratch_.floats)
    Exactly<DecodeLogits>(logits_, 0, logits_.count, scratch_.data);
  return Twin<SumSplitOnce>::Get()(*this, then_write_scaled);
}

SoftmaxRow::SplitSum SoftmaxRow::SumSplitUnwatched(bool then_write_scaled) {
  float* const z = scratch_.data;
  RowSum rest;
  size_t maxima = 0;
  ForEachChunk([&](size_t /*begin*/, size_t count) SOFTHALF_INLINE_LAMBDA {
    const Floats shift = Splat(shift_);
    LaneCounter counter;
    ForEachSlot(Padded(count), [&](size_t slot, size_t i, size_t) SOFTHALF_INLINE_LAMBDA {
      const Floats shifted = LoadFloats(z + i) - shift;
      const Floats lifted = Exp<kWatched>(shifted, SPEC_LIFT);
      const Mask is_maximum = shifted == Zeros();
      counter.Add(is_maximum);
      rest.AddNonNegative(slot, hn::IfThenZeroElse(is_maximum, lifted));
      if (then_write_scaled) {
        const Mask vanishes = shifted < Splat(spec_exp_floor(0));
        StoreFloats(hn::IfThenZeroElse(vanishes, lifted) * Splat(SPEC_UNLIFT), z + i);
      }
    });
    maxima += counter.Total();
  });
  return {static_cast<float>(maxima), spec_unlift_sum(rest.Finish())};
}

void SoftmaxRow::WriteScaled(float factor, const RowOutput& output, size_t index,
                             float replacement) {
  float* const z = scratch_.data;
  ForEachChunk([&](size_t begin, size_t count) SOFTHALF_INLINE_LAMBDA {
    if (count < logits_.count) Exponentiate(z, count, shift_, is_lifted_ ? kSumLift : 0);
    if (index - begin < count) z[index - begin] = replacement;
    const RowOutput chunk = output.From(begin);
    const Watch watch(kVectorsFlush);
    (kVectorsFlush ? Opaque<WriteProducts>() : WriteProducts)(z, factor, chunk, count);
    // With normal factors, only the tail was flushed, which these outputs have as 0 anyway.
    const bool loses_tail = (chunk.flush_tiny || chunk.dtype == SOFTHALF_FP16) &&
                            !IsSubnormal(factor) && !IsSubnormal(replacement);
    if (!watch.Tripped() || loses_tail) return;
    StoreEach(chunk.dtype, chunk.data, count, chunk.flush_tiny,
              [&](size_t i, size_t) SOFTHALF_INLINE_LAMBDA {
                return MultiplyKeepingSubnormals(LoadFloats(z + i), factor);
              });
  });
}

void SoftmaxRow::WriteShifted(float log_sum, const RowOutput& output) {
  ForEachChunk([&](size_t begin, size_t count) SOFTHALF_INLINE_LAMBDA {
    Exactly<WriteDifferences>(scratch_.data, shift_, log_sum, output.From(begin), count);
  });
}

float LogOf(SoftmaxRow::SplitSum sum) { return spec_log1p((sum.maxima - 1) + sum.rest); }

void Fill(const RowOutput& output, size_t count, float value) {
  const auto fill = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach(dtype, output.data, count, false,
              [&](size_t, size_t) SOFTHALF_INLINE_LAMBDA { return Splat(value); });
  };
  WithDtypes(fill, output.dtype);
}

}  // namespace softhalf::SOFTHALF_LEVEL
