#include "loops/random_words.h"

namespace softhalf::SOFTHALF_LEVEL {

Walk IndicesOf(const AxisOrder& order, uint32_t shared) {
  softhalf_tensor indices = *order.model;
  for (size_t axis = 0; axis < indices.rank; ++axis) {
    if ((shared >> axis & 1) != 0) indices.sizes[axis] = 1;
  }
  for (size_t axis = indices.rank, stride = 1; axis-- > 0; stride *= indices.sizes[axis])
    indices.strides[axis] = stride;
  return {indices, order};
}

void Generator::SetKey(uint64_t global_index) {
  key_ = spec_random_key(counter_.seed, counter_.step, counter_.stream, global_index);
  if (gives_second_) key_ = spec_second_key(key_);
  upper_ = static_cast<uint32_t>(global_index >> 32);
}

uint32_t Generator::Word(uint64_t index) {
  index += counter_.first_index;
  if (index >> 32 != upper_) SetKey(index);
  return spec_random_word(key_, static_cast<uint32_t>(index));
}

void Generator::Fill(uint64_t index, size_t stride, size_t count, float* words) {
  const uint64_t first = counter_.first_index + index,
                 last = first + uint64_t{stride} * (count - 1);
  if (kLanes == 1 || first >> 32 != last >> 32) {
    for (size_t i = 0; i < RoundUp(count, kLanes); ++i, index += stride) {
      const uint32_t word = Word(index);
      __builtin_memcpy(words + i, &word, sizeof word);
    }
    return;
  }
  if (first >> 32 != upper_) SetKey(first);
  const uint32_t step = static_cast<uint32_t>(stride) * SPEC_WEYL_STEP;
  const Bits mask = SplatBits(key_.mask);
  Bits weyl = SplatBits(key_.start + static_cast<uint32_t>(first) * SPEC_WEYL_STEP) +
              hn::Iota(BitsTag(), 0) * SplatBits(step);
  for (size_t i = 0; i < count; i += kLanes, weyl = weyl + SplatBits(step * uint32_t{kLanes})) {
    const Bits x = UnfinishedWord(weyl, mask);
    StoreFloats(AsFloats(x ^ hn::ShiftRight<16>(x)), words + i);
  }
}

void Generator::Fill(const Walk& indices, Range range, float* words) {
  indices.ForEachRun(range, [&](size_t done, size_t index, size_t length) {
    Fill(index, indices.stride(), length, words + done);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
