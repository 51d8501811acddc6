// The generator's words for elements that are visited in any order.
#ifndef SOFTHALF_LOOPS_RANDOM_WORDS_H_
#define SOFTHALF_LOOPS_RANDOM_WORDS_H_

#include "loops/walk.h"
#include "simd/rounding.h"
#include "softhalf/random.h"

namespace softhalf::SOFTHALF_LEVEL {

// From a place in `order` to the row-major index in its model. The axes of `shared` count as 1
// long.
Walk IndicesOf(const AxisOrder& order, uint32_t shared = 0);

class Generator {
 public:
  // An element has two independent words.
  explicit Generator(const softhalf_counter& counter, bool gives_second = false)
      : counter_(counter), gives_second_(gives_second) {
    SetKey(counter.first_index);
  }

  uint32_t Word(uint64_t index);

  // For `count` indices that are `stride` apart. Words travel as the patterns of floats, in whole
  // vectors.
  void Fill(uint64_t index, size_t stride, size_t count, float* words);
  void Fill(const Walk& indices, Range range, float* words);

 private:
  void SetKey(uint64_t global_index);

  const softhalf_counter& counter_;
  const bool gives_second_;
  spec_key key_;
  uint32_t upper_;  // the half of the global index that the key is for
};

// spec_uniform.
SOFTHALF_INLINE Floats Uniform(Floats word) {
  const Ints upper = hn::BitCast(IntTag(), hn::ShiftRight<8>(AsBits(word)));
  return hn::ConvertTo(FloatTag(), upper) * Splat(0x1p-24f);
}

// x, or +0 where spec_uniform(word) is below a spec_drop_threshold.
SOFTHALF_INLINE Floats Dropped(Floats x, Floats word, uint32_t threshold) {
  const Ints upper = hn::BitCast(IntTag(), hn::ShiftRight<8>(AsBits(word)));
  const auto drops = upper < hn::Set(IntTag(), static_cast<int32_t>(threshold));
  return hn::IfThenZeroElse(hn::RebindMask(FloatTag(), drops), x);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_RANDOM_WORDS_H_
