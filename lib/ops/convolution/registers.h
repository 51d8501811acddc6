// The vectors of convolution's kernels, and how those learn that they need the slow path.
#ifndef SOFTHALF_OPS_CONVOLUTION_REGISTERS_H_
#define SOFTHALF_OPS_CONVOLUTION_REGISTERS_H_

#include <type_traits>

#include "loops/tasks.h"
#include "simd/exponents.h"
#include "spec/sums.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

// The widest that Highway has for the level.
struct HighwayVectors {
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;

  static SOFTHALF_INLINE Vector Splat(float x) { return hn::Set(Tag(), x); }
  static SOFTHALF_INLINE Vector Load(const float* from) { return LoadFloats(Tag(), from); }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { StoreFloats(x, Tag(), to); }
};

// The compiler's own, for Tuning::convolution_lanes.
struct CompilerVectors {
  static constexpr size_t kBytes = Max(port::kTuning.convolution_lanes, 1) * sizeof(float);
  using Vector __attribute__((vector_size(kBytes))) = float;

  static SOFTHALF_INLINE Vector Splat(float x) { return x - Vector{}; }
  static SOFTHALF_INLINE Vector Load(const float* from) {
    Vector x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { __builtin_memcpy(to, &x, sizeof x); }
};

using Vectors =
    std::conditional_t<port::kTuning.convolution_lanes == 0, HighwayVectors, CompilerVectors>;
using Vector = Vectors::Vector;

constexpr size_t OrElse(size_t value, size_t fallback) { return value != 0 ? value : fallback; }

constexpr size_t kVectorFloats = sizeof(Vector) / sizeof(float);
constexpr size_t kTileRows = OrElse(port::kTuning.convolution_rows, port::kTuning.tile_rows);
constexpr size_t kTileVectors =
    OrElse(port::kTuning.convolution_vectors, port::kTuning.tile_vectors);
constexpr size_t kTileCols = kTileVectors * kVectorFloats;
constexpr size_t kRun = SPEC_GEMM_RUN;

// The size of the next of the fewest, and most even, tiles of at most `most` that cover `left`.
constexpr size_t NextTile(size_t left, size_t most) {
  return left > most * most ? most : DivideUp(left, DivideUp(left, most));
}

// The products of two types.
struct Terms {
  Terms(softhalf_dtype a, softhalf_dtype b)
      : exact(a != SOFTHALF_FP32 && b != SOFTHALF_FP32),
        may_leave_range((exact || kVectorsFlush) && (a != SOFTHALF_FP16 || b != SOFTHALF_FP16)) {}

  // The right sum for any values. It is scalar code, which keeps subnormals on every CPU.
  SOFTHALF_INLINE float AddSlowly(float sum, float a, float b) const {
    return exact ? AddFused(sum, a, b) : sum + a * b;
  }

  bool exact;  // both have 16 bits, so the right sums are fused ones
  bool may_leave_range;
};

constexpr ProductCheck kCheck = ProductCheckFor(false);

// Tells whether a fast kernel's sums may be wrong: from the sticky flags, or from the factors.
class RangeCheck {
 public:
  enum Side { kLeft, kRight };

  explicit RangeCheck(Terms terms)
      : is_on_(kCheck != ProductCheck::kNone && terms.may_leave_range),
        watch_(is_on_ && kCheck == ProductCheck::kFlags) {}

  bool is_on() const { return kCheck != ProductCheck::kNone && is_on_; }

  // Each staged factor must be shown, until that side is forgotten.
  SOFTHALF_INLINE void Show(Side side, const float* values, size_t count, size_t rows,
                            size_t pitch) {
    if (kCheck == ProductCheck::kExponents && is_on_)
      exponents_[side].Add(SOFTHALF_FP32, values, count, rows, pitch);
  }
  SOFTHALF_INLINE void Forget(Side side) { exponents_[side] = {}; }

  // For the kernels that have run since it was last asked.
  SOFTHALF_INLINE bool Failed() const {
    if (kCheck != ProductCheck::kExponents) return is_on() && watch_.Tripped();
    return is_on_ && !ProductsAreInRange(exponents_[kLeft], exponents_[kRight], false);
  }

 private:
  const bool is_on_;
  const Watch watch_;
  Exponents exponents_[2];
};

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_REGISTERS_H_
