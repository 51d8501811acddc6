// Loads that turn lines of memory into vectors across them: lane j comes from line j.
#ifndef SOFTHALF_SIMD_TRANSPOSE_H_
#define SOFTHALF_SIMD_TRANSPOSE_H_

#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

struct LanePointers {
  // Every `spacing`-th of `count` lines, `stride` bytes apart. Lanes beyond them take the last one.
  SOFTHALF_INLINE LanePointers(const char* first, size_t stride, size_t count, size_t spacing = 1) {
    SOFTHALF_UNROLL
    for (size_t j = 0; j < kLanes; ++j) start[j] = first + Min(j * spacing, count - 1) * stride;
  }

  SOFTHALF_INLINE void PrefetchAt(size_t byte_offset) const {
    SOFTHALF_UNROLL
    for (const char* line : start) Prefetch(line, byte_offset);
  }

  const char* start[kLanes];
};

// How many elements of each line one ForEachTransposed takes.
constexpr size_t TransposeStep(softhalf_dtype dtype) {
  if (kLanes == 1) return 1;
  if (dtype == SOFTHALF_FP16 && SOFTHALF_HARDWARE_FP16) return 2 * kLanes;
  return 16 / SizeOf(dtype);
}

constexpr size_t kMaxTransposeStep = TransposeStep(SOFTHALF_FP16);

// After Load(lines, index), a TransposedStep's [i] is element index + i of every line, for a
// constant i below TransposeStep.
#if SOFTHALF_ONE_LANE

template <softhalf_dtype kDtype>
class TransposedStep {
 public:
  SOFTHALF_INLINE void Load(const LanePointers& lines, size_t index) {
    value_ = LoadInline(kDtype, lines.start[0], index);
  }
  SOFTHALF_INLINE Floats operator[](size_t /*i*/) const { return value_; }

 private:
  Floats value_;
};

#else

// Within each 128-bit block, interleaves the Lane-sized pieces of a and b.
template <class Lane>
SOFTHALF_INLINE void Interleave(Bits& a, Bits& b) {
  const hn::Repartition<Lane, BitsTag> tag;
  const auto left = hn::BitCast(tag, a);
  const auto right = hn::BitCast(tag, b);
  a = hn::BitCast(BitsTag(), hn::InterleaveLower(tag, left, right));
  b = hn::BitCast(BitsTag(), hn::InterleaveUpper(tag, left, right));
}

// Through bytes, since a line of 16-bit values need not be aligned to 32 bits.
template <class Tag>
SOFTHALF_INLINE hn::Vec<Tag> LoadUnaligned(Tag tag, const char* from) {
  const hn::Repartition<uint8_t, Tag> bytes;
  return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from)));
}

// 16 bytes of line j, followed in a 256-bit vector by 16 of line j + 4.
template <class Tag = BitsTag>
SOFTHALF_INLINE hn::Vec<Tag> LoadBlocks(const LanePointers& lines, size_t j, size_t offset) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return LoadUnaligned(Tag(), lines.start[j] + offset);
  } else {
    const hn::Half<Tag> block;
    return hn::Combine(Tag(), LoadUnaligned(block, lines.start[j + 4] + offset),
                       LoadUnaligned(block, lines.start[j] + offset));
  }
}

// Which of four vectors holds word i of the lines, after two rounds of Interleave.
constexpr size_t HomeOfWord(size_t i) { return i % 2 * 2 + i / 2 % 2; }

// A vector of 16-bit values from each line. Within each block, every four lines are transposed.
SOFTHALF_INLINE void LoadHalvesInFours(const LanePointers& lines, size_t index, Bits (&x)[kLanes]) {
  SOFTHALF_UNROLL
  for (size_t j = 0; j < kLanes; ++j) x[j] = LoadUnaligned(BitsTag(), lines.start[j] + 2 * index);
  SOFTHALF_UNROLL
  for (size_t j = 0; j < kLanes; j += 4) {
    Interleave<uint16_t>(x[j], x[j + 1]);
    Interleave<uint16_t>(x[j + 2], x[j + 3]);
    Interleave<uint32_t>(x[j], x[j + 2]);
    Interleave<uint32_t>(x[j + 1], x[j + 3]);
  }
}

// Two 16-bit values move as one word. Assumes a little-endian CPU.
template <softhalf_dtype kDtype>
class TransposedStep {
 public:
  SOFTHALF_INLINE void Load(const LanePointers& lines, size_t index) {
    SOFTHALF_UNROLL
    for (size_t j = 0; j < 4; ++j) x_[j] = LoadBlocks(lines, j, index * SizeOf(kDtype));
    Interleave<uint32_t>(x_[0], x_[1]);
    Interleave<uint32_t>(x_[2], x_[3]);
    Interleave<uint64_t>(x_[0], x_[2]);
    Interleave<uint64_t>(x_[1], x_[3]);
  }

  SOFTHALF_INLINE Floats operator[](size_t i) const {
    if constexpr (kDtype == SOFTHALF_FP32) return AsFloats(x_[HomeOfWord(i)]);
    const Bits word = x_[HomeOfWord(i / 2)];
    const Bits upper = i % 2 == 0 ? hn::ShiftLeft<16>(word) : word;
#if !SOFTHALF_HARDWARE_FP16
    if constexpr (kDtype == SOFTHALF_FP16) return WidenUpperFp16(upper);
#endif
    return AsFloats(i % 2 == 0 ? upper : upper & SplatBits(0xFFFF0000));
  }

 private:
  Bits x_[4];
};

#if HWY_MAX_BYTES == 16

// fp16 is widened from adjacent values, so these are transposed 16 bits at a time.
template <>
class TransposedStep<SOFTHALF_FP16> {
 public:
  SOFTHALF_INLINE void Load(const LanePointers& lines, size_t index) {
    Bits x[kLanes];
    LoadHalvesInFours(lines, index, x);
    const auto pair = [&](size_t i) SOFTHALF_INLINE_LAMBDA {
      return hn::BitCast(OctetTag(), x[HomeOfWord(i)]);
    };
    WidenOctets({pair(0), pair(1), pair(2), pair(3)}, x_);
  }

  SOFTHALF_INLINE Floats operator[](size_t i) const { return x_[i]; }

 private:
  Floats x_[2 * kLanes];
};

#elif SOFTHALF_HARDWARE_FP16

// The hardware widens only adjacent fp16 values, so these are transposed 16 bits at a time.
template <>
class TransposedStep<SOFTHALF_FP16> {
 public:
  SOFTHALF_INLINE void Load(const LanePointers& lines, size_t index) {
    LoadHalvesInFours(lines, index, x_);
    SOFTHALF_UNROLL
    for (size_t j = 0; j < 4; ++j) Interleave<uint64_t>(x_[j], x_[j + 4]);
    // From here on they are read from memory, where taking half of a vector is free.
    asm("" : "+m"(x_));
  }

  SOFTHALF_INLINE Floats operator[](size_t i) const {
    return LoadInline(SOFTHALF_FP16, &x_[HomeOfWord(i % 8 / 2) + i % 2 * 4], i / 8 * kLanes);
  }

 private:
  Bits x_[kLanes];
};

#endif
#endif  // SOFTHALF_ONE_LANE

// Calls body(i, vector) for each element of a step, in order.
template <softhalf_dtype kDtype, class Body>
SOFTHALF_INLINE void ForEachTransposed(const LanePointers& lines, size_t index, const Body& body) {
  TransposedStep<kDtype> step;
  step.Load(lines, index);
  constexpr size_t kStep = TransposeStep(kDtype);
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kStep; ++i) body(i, step[i]);
}

// The same for the last `count` elements of the lines, fewer than a step, into `to`. The lines
// start at index 0.
template <softhalf_dtype kDtype>
SOFTHALF_NOINLINE void TransposeTail(const LanePointers& lines, size_t index, size_t count,
                                     Floats (&to)[kMaxTransposeStep]) {
  constexpr size_t kStep = TransposeStep(kDtype), kLineBytes = kStep * SizeOf(kDtype);
  if (index + count >= kStep) {  // a step can end where the lines do
    return ForEachTransposed<kDtype>(lines, index + count - kStep,
                                     [&](size_t i, Floats x)
                                         SOFTHALF_INLINE_LAMBDA { to[(i + count) % kStep] = x; });
  }
  alignas(Floats) char padded[kLanes * kLineBytes] = {};
  for (size_t j = 0; j < kLanes; ++j) {
    __builtin_memcpy(padded + j * kLineBytes, At(kDtype, lines.start[j], index),
                     count * SizeOf(kDtype));
  }
  ForEachTransposed<kDtype>(LanePointers(padded, kLineBytes, kLanes), 0,
                            [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA { to[i] = x; });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_TRANSPOSE_H_
