// The GEMM path for one row by dense [N,K] weights, which is how a model decodes a token.
//
// It takes a few vectors of adjacent columns at a time. Those are one stretch of memory, so while
// it transposes them it prefetches the next stretch in address order, which memory serves fastest.
#include "ops/gemm/one_row.h"

namespace softhalf::SOFTHALF_LEVEL {

// It needs 16 registers. NEON multiplies by a lane, which suits the small-M path.
#if !HWY_ARCH_X86_64 || SOFTHALF_ONE_LANE || HWY_TARGET == HWY_EMU128

bool MultiplyOneRow(const Product& /*product*/, Scratch /*scratch*/) { return false; }
size_t OneRowScratchFloats(const Product& /*product*/) { return 0; }

#else

namespace {

// Enough sums to hide the latency of adding.
constexpr size_t kVectors = kLanes == 4 ? 2 : 3;
constexpr size_t kCols = kVectors * kLanes;
// The values of k in one round of the inner loop.
constexpr size_t kRound = 16;
// And those in one transposition of words.
constexpr size_t kStep = TransposeStep(SOFTHALF_BF16);
// The totals are finished this many at a time.
constexpr size_t kFinishCols = 16 * kCols;
// Prefetches run this far beyond the next stretch.
constexpr size_t kLeadBytes = 32 * kCacheLine;
// A longer stretch would leave the second-level cache before its turn.
constexpr size_t kMostStretchBytes = 128 << 10;
// With 128-bit vectors a broadcast costs a shuffle, so each value of A is stored as a whole vector.
constexpr size_t kCopies = kLanes == 4 ? kLanes : 1;

// In software, fp16 is widened to 2^112 times its value, which takes fewer steps. A makes up for
// part of that, and the totals for the rest. No product or sum comes near the ends of fp32's range,
// so these factors change no rounding.
constexpr bool IsScaled(softhalf_dtype dtype) {
  return dtype == SOFTHALF_FP16 && !SOFTHALF_HARDWARE_FP16;
}
constexpr float kBScale = 0x1p112f, kAScale = 0x1p-64f, kTotalsScale = 1 / (kAScale * kBScale);

using ShortTag = hn::Repartition<int16_t, FloatTag>;

// Keeps the compiler from putting off the steps that lead to x, which would spill their inputs.
SOFTHALF_INLINE void Settle(Floats& x) { asm volatile("" : "+x"(x.raw)); }

// The bf16 values in one half of each word.
SOFTHALF_INLINE Floats WidenBf16Of(Bits words, bool is_upper) {
  return AsFloats(is_upper ? words & SplatBits(0xFFFF0000) : hn::ShiftLeft<16>(words));
}

// The fp16 values in one half of each word, times kBScale. Setting the upper three bits of the
// exponent is right for Inf and NaN too, but not for zeros and subnormals.
[[maybe_unused]] SOFTHALF_INLINE Floats WidenScaled(Bits words, bool is_upper) {
  const auto shift = hn::BitCast(ShortTag(), SplatBits(is_upper ? 1 << 29 : 1 << 13));
  Ints odd = hn::Zero(IntTag());
  const Ints even = hn::ReorderWidenMulAccumulate(IntTag(), hn::BitCast(ShortTag(), words), shift,
                                                  hn::Zero(IntTag()), odd);
  return hn::BitCast(FloatTag(), hn::RearrangeToOddPlusEven(even, odd)) | Pattern(0x70000000);
}

// The same for every value.
[[maybe_unused]] SOFTHALF_INLINE Floats WidenAnyScaled(Bits words, bool is_upper) {
  return Codec::WidenFp16(UpperHalves(AsBits(WidenBf16Of(words, is_upper)))) * Splat(kBScale);
}

// Whether any fp16 value of a step is zero or subnormal.
[[maybe_unused]] SOFTHALF_INLINE bool HasTiny(const TransposedStep<SOFTHALF_FP32>& words) {
  const auto exponents = [&](size_t i) SOFTHALF_INLINE_LAMBDA {
    return hn::BitCast(ShortTag(), AsBits(words[i]) & SplatBits(0x7C007C00));
  };
  const auto least =
      hn::Min(hn::Min(exponents(0), exponents(1)), hn::Min(exponents(2), exponents(3)));
  const hn::Repartition<int8_t, FloatTag> bytes;  // their mask is the quickest to test
  const auto is_tiny = hn::VecFromMask(ShortTag(), least == hn::Zero(ShortTag()));
  return !hn::AllFalse(bytes, hn::MaskFromVec(hn::BitCast(bytes, is_tiny)));
}

// One stretch: its columns' sums over a run, and where its prefetches have got to.
template <softhalf_dtype kDtype>
class Stretch {
 public:
  SOFTHALF_INLINE Stretch(const char* b, size_t depth, uintptr_t ahead)
      : lines_(b, depth * sizeof(uint16_t), kLanes), depth_(depth), ahead_(ahead) {}

  // Adds the run from `first` on to the totals.
  SOFTHALF_INLINE void AddRun(const float* a, size_t first, Floats (&totals)[kVectors]) {
    SOFTHALF_UNROLL
    for (Floats& sum : sums_) sum = Zeros();
    for (size_t k = first, end = Min(first + kRun, depth_); k < end; k += kRound) {
      if constexpr (kDtype == SOFTHALF_FP16 && !IsScaled(kDtype)) {
        AddRoundOfHalves(a + k * kCopies, k);
      } else {
        AddRoundOfWords(a + k * kCopies, k);
      }
      ahead_ += kRoundLines * kCacheLine;
    }
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) totals[v] = totals[v] + sums_[v];
  }

 private:
  static constexpr size_t kRoundLines = kCols * kRound * sizeof(uint16_t) / kCacheLine;

  // A round's prefetches are spread over it, since a burst of them would stall.
  SOFTHALF_INLINE void PrefetchShare(size_t share, size_t shares) const {
    SOFTHALF_UNROLL
    for (size_t i = share * kRoundLines / shares; i < (share + 1) * kRoundLines / shares; ++i)
      Prefetch(nullptr, ahead_ + i * kCacheLine);
  }

  SOFTHALF_INLINE void Add(size_t v, const float* a, size_t i, Floats x) {
    const Floats factor = kCopies == 1 ? Splat(a[i]) : hn::Load(FloatTag(), a + i * kCopies);
    sums_[v] = AddProduct<kHasFma>(sums_[v], x, factor);
  }

  template <Floats kWiden(Bits, bool)>
  SOFTHALF_INLINE void AddWords(size_t v, const float* a,
                                const TransposedStep<SOFTHALF_FP32>& words) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kStep; ++i) Add(v, a, i, kWiden(AsBits(words[i / 2]), i % 2 != 0));
  }

  // The hardware widens adjacent halves. All vectors are transposed first, and then take turns.
  SOFTHALF_INLINE void AddRoundOfHalves(const float* a, size_t k) {
    static_assert(TransposeStep(kDtype) == kRound);
    TransposedStep<kDtype> steps[kVectors];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      PrefetchShare(v, 2 * kVectors);
      steps[v].Load(lines_, k + v * kLanes * depth_);
    }
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRound * kVectors; ++s) {
      if (s % 8 == 0) PrefetchShare(2 * kVectors + s / 8, 4 * kVectors);
      Add(s % kVectors, a, s / kVectors, steps[s % kVectors][s / kVectors]);
    }
  }

  // Two values move as one word, and are widened by integer steps.
  SOFTHALF_INLINE void AddRoundOfWords(const float* a, size_t k) {
    constexpr size_t kSteps = kRound / kStep * kVectors;
    SOFTHALF_UNROLL
    for (size_t s = 0; s < kSteps; ++s) {
      const size_t v = s % kVectors, first = s / kVectors * kStep;
      PrefetchShare(s, kSteps);
      TransposedStep<SOFTHALF_FP32> words;
      words.Load(lines_, (k + first) / 2 + v * kLanes / 2 * depth_);
      if constexpr (kDtype == SOFTHALF_BF16) {
        AddWords<WidenBf16Of>(v, a + first * kCopies, words);
      } else if (HWY_LIKELY(!HasTiny(words))) {
        AddWords<WidenScaled>(v, a + first * kCopies, words);
      } else {
        AddWords<WidenAnyScaled>(v, a + first * kCopies, words);
      }
      Settle(sums_[v]);
    }
  }

  const LanePointers lines_;
  const size_t depth_;
  uintptr_t ahead_;
  Floats sums_[kVectors];
};

// The totals of kCols columns. It prefetches as many bytes as it reads, from `ahead` on.
template <softhalf_dtype kDtype>
SOFTHALF_NOINLINE void MultiplyStretch(const float* a, const char* b, size_t depth, uintptr_t ahead,
                                       float* to) {
  Stretch<kDtype> stretch(b, depth, ahead);
  Floats totals[kVectors];
  SOFTHALF_UNROLL
  for (Floats& total : totals) total = Zeros();
  for (size_t k = 0; k < depth; k += kRun) stretch.AddRun(a, k, totals);
  SOFTHALF_UNROLL
  for (size_t v = 0; v < kVectors; ++v)
    StoreFloats(IsScaled(kDtype) ? totals[v] * Splat(kTotalsScale) : totals[v], to + v * kLanes);
}

void WidenRow(const Product& product, float* to) {
  const GemmOperand& a = product.a;
  Widen(a.dtype, a.data, a.k_stride, product.k, to);
  for (size_t k = 0; IsScaled(a.dtype) && k < product.k; k += kLanes)
    StoreFloats(LoadFloats(to + k) * Splat(kAScale), to + k);
  if constexpr (kCopies > 1) {
    for (size_t k = product.k; k-- > 0;) StoreFloats(Splat(to[k]), to + k * kCopies);
  }
}

}  // namespace

size_t OneRowScratchFloats(const Product& product) {
  const GemmOperand& b = product.b;
  // Beyond eight, lines that fall into the same cache sets would evict each other.
  const bool collides = kCols > 8 && product.k * sizeof(uint16_t) % 2048 == 0;
  const bool suits = product.m == 1 && product.n >= kCols && product.exact &&
                     product.a.dtype == b.dtype && b.k_stride == 1 && b.line_stride == product.k &&
                     product.k >= kRun && product.k % kRound == 0 && !collides &&
                     product.k <= kMostStretchBytes / sizeof(uint16_t) / kCols;
  return suits ? product.k * kCopies + kFinishCols + kCols + kLanes : 0;
}

bool MultiplyOneRow(const Product& product, Scratch scratch) {
  const size_t floats = OneRowScratchFloats(product);
  if (floats == 0 || floats > scratch.floats) return false;
  const auto multiply = product.b.dtype == SOFTHALF_BF16 ? MultiplyStretch<SOFTHALF_BF16>
                                                         : MultiplyStretch<SOFTHALF_FP16>;
  const size_t line_bytes = product.k * sizeof(uint16_t), stretch_bytes = kCols * line_bytes;
  const char* const b = static_cast<const char*>(product.b.data);
  float* const a = scratch.data;
  float* const totals = a + product.k * kCopies + kCols;  // the last stretch may start before them
  WidenRow(product, a);
  for (size_t first = 0; first < product.n; first += kFinishCols) {
    const size_t end = Min(first + kFinishCols, product.n);
    for (size_t next = first; next < end; next += kCols) {
      // The last stretch may overlap the one before, and has nothing to prefetch.
      const size_t col = Min(next, product.n - kCols);
      const size_t lead = next + kCols < product.n ? stretch_bytes + kLeadBytes : 0;
      const char* const stretch = b + col * line_bytes;
      multiply(a, stretch, product.k, reinterpret_cast<uintptr_t>(stretch) + lead,
               totals + (next - first) - (next - col));
    }
    StoreFloats(Zeros(), totals + (end - first));  // whole vectors are read
    Finish(product, {0, 1, first, end - first}, totals, kFinishCols);
  }
  return true;
}

#endif

}  // namespace softhalf::SOFTHALF_LEVEL
