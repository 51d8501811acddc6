// A bf16 micro-kernel on VDPBF16PS, which adds two products to each sum: first that of the upper
// halves of a lane, and then that of the lower ones, each as FMA would. So a panel holds pairs,
// with the earlier k above.
//
// The instruction flushes subnormals, and raises no flag. So packing notes the range of the
// exponents before each run, and runs that could meet a subnormal take FMA.
#ifndef SOFTHALF_PORTS_X86_BF16_DOT_H_
#define SOFTHALF_PORTS_X86_BF16_DOT_H_

#include <immintrin.h>

#include "simd/exponents.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace bf16_dot {

constexpr size_t kWords = 16;  // in a vector, and in the header of a run

// The range of the magnitudes that it is shown.
class Magnitudes {
 public:
  SOFTHALF_INLINE void See(__m512i values) {
    const __m512i doubled = _mm512_add_epi16(values, values);
    most_ = _mm512_max_epu16(most_, doubled);
    // A zero wraps around to the top.
    below_least_ = _mm512_min_epu16(below_least_, _mm512_sub_epi16(doubled, _mm512_set1_epi16(1)));
  }

  SOFTHALF_INLINE Exponents Range() const {
    const uint32_t most = 0xFFFF - Least(_mm512_sub_epi16(_mm512_set1_epi16(-1), most_));
    return {static_cast<int>(Min((Least(below_least_) + 1) >> 8, 255)),
            static_cast<int>(most >> 8)};
  }

 private:
  static SOFTHALF_INLINE uint32_t Least(__m512i x) {
    const __m256i half =
        _mm256_min_epu16(_mm512_castsi512_si256(x), _mm512_extracti64x4_epi64(x, 1));
    const __m128i quarter =
        _mm_min_epu16(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return _mm_cvtsi128_si32(_mm_minpos_epu16(quarter)) & 0xFFFF;
  }

  __m512i most_ = _mm512_setzero_si512(), below_least_ = _mm512_set1_epi16(-1);
};

// The first `count` of 32 values, and then zeros.
SOFTHALF_INLINE __m512i LoadValues(const char* from, size_t count) {
  return _mm512_maskz_loadu_epi16(_bzhi_u32(~0U, static_cast<uint32_t>(Min(count, 32))), from);
}

template <size_t kCount>
SOFTHALF_INLINE void StoreWords(__m512i words, uint32_t* to) {
  if (kCount >= kWords) return _mm512_storeu_si512(to, words);
  _mm512_mask_storeu_epi32(to, static_cast<__mmask16>((1U << kCount % kWords) - 1), words);
}

// Word j of vector i becomes word i of vector j.
SOFTHALF_INLINE void Transpose(__m512i (&x)[kWords]) {
  const auto exchange = [&](size_t distance, const auto& lower, const auto& upper)
                            SOFTHALF_INLINE_LAMBDA {
                              SOFTHALF_UNROLL
                              for (size_t i = 0; i < kWords; ++i) {
                                if ((i & distance) != 0) continue;
                                const __m512i a = x[i], b = x[i + distance];
                                x[i] = lower(a, b);
                                x[i + distance] = upper(a, b);
                              }
                            };
  exchange(
      2, [](__m512i a, __m512i b) SOFTHALF_INLINE_LAMBDA { return _mm512_unpacklo_epi32(a, b); },
      [](__m512i a, __m512i b) SOFTHALF_INLINE_LAMBDA { return _mm512_unpackhi_epi32(a, b); });
  exchange(
      1, [](__m512i a, __m512i b) SOFTHALF_INLINE_LAMBDA { return _mm512_unpacklo_epi32(a, b); },
      [](__m512i a, __m512i b) SOFTHALF_INLINE_LAMBDA { return _mm512_unpackhi_epi32(a, b); });
  const auto even_blocks = [](__m512i a, __m512i b)
                               SOFTHALF_INLINE_LAMBDA { return _mm512_shuffle_i32x4(a, b, 0x88); };
  const auto odd_blocks = [](__m512i a, __m512i b)
                              SOFTHALF_INLINE_LAMBDA { return _mm512_shuffle_i32x4(a, b, 0xDD); };
  exchange(4, even_blocks, odd_blocks);
  exchange(8, even_blocks, odd_blocks);
}

}  // namespace bf16_dot

struct DotMicrokernel {
  using Element = uint32_t;  // a pair
  static constexpr size_t kRows = 12, kVectors = 2, kCols = kVectors * bf16_dot::kWords;

  template <size_t kWidth>
  static constexpr size_t Start(size_t k) {
    return k / kRun * (bf16_dot::kWords + kRun / 2 * kWidth);
  }

  template <size_t kWidth>
  static constexpr size_t Pitch(size_t depth) {
    return DivideUp(depth, kRun) * bf16_dot::kWords +
           RoundUp(DivideUp(depth, 2) * kWidth, bf16_dot::kWords);
  }

  template <size_t kWidth>
  static SOFTHALF_NOINLINE void Pack(const GemmOperand& from, size_t line, size_t count,
                                     size_t /*end*/, size_t k, size_t depth, Element* panels) {
    const Exponents range = from.k_stride == 1
                                ? PackAlongK<kWidth>(from, line, count, k, depth, panels)
                                : PackAcrossK<kWidth>(from, line, count, k, depth, panels);
    for (size_t j = 0; j < count; j += kWidth, panels += Pitch<kWidth>(depth)) {
      for (size_t run = 0; run < depth; run += kRun)
        __builtin_memcpy(panels + Start<kWidth>(run), &range, sizeof range);
    }
  }

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Run(const Element* a, const Element* b, size_t depth, bool first,
                                  float* totals, size_t stride) {
    const auto range_of = [](const Element* header) SOFTHALF_INLINE_LAMBDA {
      return Exponents{static_cast<int>(header[0]), static_cast<int>(header[1])};
    };
    if (HWY_UNLIKELY(!ProductsAreInRange(range_of(a), range_of(b), true)))
      return RunOnFma<kUsedRows>(a, b, depth, first, totals, stride);
    RunWith<kUsedRows>(a, b, depth, first, totals, stride,
                       [](__m512 sum, __m512i x, __m512i y) SOFTHALF_INLINE_LAMBDA {
                         return _mm512_dpbf16_ps(sum, reinterpret_cast<__m512bh>(x),
                                                 reinterpret_cast<__m512bh>(y));
                       });
  }

 private:
  // Where the pair from k on lies in its panel.
  template <size_t kWidth>
  static constexpr size_t PairAt(size_t k) {
    return Start<kWidth>(k) + bf16_dot::kWords + k % kRun / 2 * kWidth;
  }

  template <size_t kWidth>
  static SOFTHALF_INLINE Exponents PackAlongK(const GemmOperand& from, size_t line, size_t count,
                                              size_t k, size_t depth, Element* panels) {
    using namespace bf16_dot;
    constexpr size_t kLines = Min(kWidth, kWords);
    const size_t stride = 2 * from.line_stride;
    Magnitudes magnitudes;
    for (size_t j = 0; j < RoundUp(count, kWidth); j += kLines) {
      const size_t lines = count - Min(j, count - 1);
      const char* const first = from.Element(line + count - lines, k);
      Element* const panel = panels + j / kWidth * Pitch<kWidth>(depth) + j % kWidth;
      for (size_t done = 0; done < depth; done += 2 * kWords) {
        __m512i x[kWords];
        const char* source = first + 2 * done;
        SOFTHALF_UNROLL
        for (size_t i = 0; i < kWords; ++i) {
          x[i] = _mm512_setzero_si512();
          if (i >= kLines) continue;
          Prefetch(source, kLines * stride);
          x[i] = _mm512_rol_epi32(LoadValues(source, depth - done), 16);
          magnitudes.See(x[i]);
          if (i + 1 < lines) source += stride;
        }
        Transpose(x);
        Element* const to = panel + PairAt<kWidth>(done);
        SOFTHALF_UNROLL
        for (size_t i = 0; i < kWords; ++i) {
          if (done + 2 * i < depth) StoreWords<kLines>(x[i], to + i * kWidth);
        }
      }
    }
    return magnitudes.Range();
  }

  template <size_t kWidth>
  static SOFTHALF_INLINE Exponents PackAcrossK(const GemmOperand& from, size_t line, size_t count,
                                               size_t k, size_t depth, Element* panels) {
    using namespace bf16_dot;
    constexpr size_t kSlice = 16;  // so that the source is read along its rows
    // Word j takes value j of the second vector, and above it that of the first.
    const __m512i ascending =
        _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i low = _mm512_add_epi32(_mm512_mullo_epi32(ascending, _mm512_set1_epi32(0x10001)),
                                         _mm512_set1_epi32(32));
    const __m512i high = _mm512_add_epi16(low, _mm512_set1_epi16(kWords));
    const size_t stride = 2 * from.k_stride;
    Magnitudes magnitudes;
    for (size_t slice = 0; slice < depth; slice += kSlice) {
      for (size_t j = 0; j < count; j += kWidth) {
        const size_t lines = Min(count - j, kWidth);
        const char* source = from.Element(line + j, k + slice);
        Element* to = panels + j / kWidth * Pitch<kWidth>(depth) + PairAt<kWidth>(slice);
        for (size_t i = slice; i < Min(slice + kSlice, depth);
             i += 2, source += 2 * stride, to += kWidth) {
          Prefetch(source, kSlice * stride);
          Prefetch(source, (kSlice + 1) * stride);
          const __m512i earlier = LoadValues(source, lines),
                        later = LoadValues(source + stride, i + 1 < depth ? lines : 0);
          magnitudes.See(earlier);
          magnitudes.See(later);
          StoreWords<kWidth>(_mm512_permutex2var_epi16(earlier, low, later), to);
          if (kWidth > kWords)
            StoreWords<kWords>(_mm512_permutex2var_epi16(earlier, high, later), to + kWords);
        }
      }
    }
    return magnitudes.Range();
  }

  // An odd run ends with a product of zeros, which at most turns -0 into +0, as the total does.
  template <size_t kUsedRows, class AddPair>
  static SOFTHALF_INLINE void RunWith(const Element* a, const Element* b, size_t depth, bool first,
                                      float* totals, size_t stride, const AddPair& add_pair) {
    using bf16_dot::kWords;
    __m512 sums[kUsedRows][kVectors];
    const auto each = [](const auto& body) SOFTHALF_INLINE_LAMBDA {
      SOFTHALF_UNROLL_ALWAYS
      for (size_t s = 0; s < kUsedRows * kVectors; ++s) body(s / kVectors, s % kVectors);
    };
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA { sums[i][v] = _mm512_setzero_ps(); });
    a += kWords;
    b += kWords;
    size_t pairs = DivideUp(depth, 2);
    do {
      each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
        sums[i][v] = add_pair(sums[i][v], _mm512_set1_epi32(static_cast<int>(a[i])),
                              _mm512_loadu_si512(b + v * kWords));
      });
      a += kRows;
      b += kCols;
    } while (--pairs > 0);
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      float* const total = totals + i * stride + v * kWords;
      _mm512_storeu_ps(total, (first ? _mm512_setzero_ps() : _mm512_loadu_ps(total)) + sums[i][v]);
    });
  }

  template <size_t kUsedRows>
  static SOFTHALF_NOINLINE void RunOnFma(const Element* a, const Element* b, size_t depth,
                                         bool first, float* totals, size_t stride) {
    RunWith<kUsedRows>(
        a, b, depth, first, totals, stride,
        [](__m512 sum, __m512i x, __m512i y) SOFTHALF_INLINE_LAMBDA {
          const auto earlier = [](__m512i pairs) SOFTHALF_INLINE_LAMBDA {
            return _mm512_castsi512_ps(_mm512_and_si512(pairs, _mm512_set1_epi32(-0x10000)));
          };
          const auto later = [](__m512i pairs) SOFTHALF_INLINE_LAMBDA {
            return _mm512_castsi512_ps(_mm512_slli_epi32(pairs, 16));
          };
          return _mm512_fmadd_ps(later(x), later(y), _mm512_fmadd_ps(earlier(x), earlier(y), sum));
        });
  }
};

struct PortGemmKernels : DefaultGemmKernels {
  using Bf16Microkernel = DotMicrokernel;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_X86_BF16_DOT_H_
