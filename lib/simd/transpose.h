// Loads that turn lines of memory into vectors across them: lane j comes from line j.
#ifndef SOFTHALF_SIMD_TRANSPOSE_H_
#define SOFTHALF_SIMD_TRANSPOSE_H_

#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

struct Lines {
  // `count` lines, `stride` bytes apart. Lanes beyond them repeat the last one.
  SOFTHALF_INLINE Lines(const char* first, size_t stride, size_t count) {
    SOFTHALF_UNROLL
    for (size_t j = 0; j < kLanes; ++j) start[j] = first + Min(j, count - 1) * stride;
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

#if SOFTHALF_ONE_LANE

template <softhalf_dtype kDtype, class Body>
SOFTHALF_INLINE void ForEachTransposed(const Lines& lines, size_t index, const Body& body) {
  body(0, Load(kDtype, lines.start[0], index));
}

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
SOFTHALF_INLINE hn::Vec<Tag> LoadBlocks(const Lines& lines, size_t j, size_t offset) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return LoadUnaligned(Tag(), lines.start[j] + offset);
  } else {
    const hn::Half<Tag> block;
    return hn::Combine(Tag(), LoadUnaligned(block, lines.start[j + 4] + offset),
                       LoadUnaligned(block, lines.start[j] + offset));
  }
}

// The hardware widens only adjacent fp16 values, so these are transposed 16 bits at a time.
template <class Body>
SOFTHALF_INLINE void ForEachTransposedFp16(const Lines& lines, size_t offset, const Body& body) {
  const hn::Repartition<uint16_t, BitsTag> pairs;
  const auto lower = [&](Bits x) SOFTHALF_INLINE_LAMBDA {
    return WidenFp16(hn::LowerHalf(HalvesTag(), hn::BitCast(pairs, x)));
  };
  const auto upper = [&](Bits x) SOFTHALF_INLINE_LAMBDA {
    return WidenFp16(hn::UpperHalf(HalvesTag(), hn::BitCast(pairs, x)));
  };
  Bits x[kLanes];
  SOFTHALF_UNROLL
  for (size_t j = 0; j < kLanes; ++j) x[j] = LoadUnaligned(BitsTag(), lines.start[j] + offset);
  // Afterwards x[0], x[2], x[1] and x[3] hold elements 0-1, 2-3, 4-5 and 6-7 of four lines.
  SOFTHALF_UNROLL
  for (size_t j = 0; j < kLanes; j += 4) {
    Interleave<uint16_t>(x[j], x[j + 1]);
    Interleave<uint16_t>(x[j + 2], x[j + 3]);
    Interleave<uint32_t>(x[j], x[j + 2]);
    Interleave<uint32_t>(x[j + 1], x[j + 3]);
  }
  constexpr size_t kOrder[4] = {0, 2, 1, 3};
  SOFTHALF_UNROLL
  for (size_t i = 0; i < 4; ++i) {
    Bits& first = x[kOrder[i]];
    Bits& second = x[(kOrder[i] + 4) % kLanes];
    if constexpr (kLanes == 8) Interleave<uint64_t>(first, second);
    body(2 * i, lower(first));
    body(2 * i + 1, kLanes == 8 ? lower(second) : upper(first));
  }
  if constexpr (kLanes == 8) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < 8; ++i) body(8 + i, upper(x[kOrder[i / 2] + 4 * (i % 2)]));
  }
}

// Calls body(i, vector) with element index + i of every line, for i up to TransposeStep, in order.
// Assumes a little-endian CPU.
template <softhalf_dtype kDtype, class Body>
SOFTHALF_INLINE void ForEachTransposed(const Lines& lines, size_t index, const Body& body) {
  const size_t offset = index * SizeOf(kDtype);
  if constexpr (kDtype == SOFTHALF_FP16 && SOFTHALF_HARDWARE_FP16) {
    ForEachTransposedFp16(lines, offset, body);
  } else {
    // Two 16-bit values move as one word.
    Bits x[4];
    SOFTHALF_UNROLL
    for (size_t j = 0; j < 4; ++j) x[j] = LoadBlocks(lines, j, offset);
    Interleave<uint32_t>(x[0], x[1]);
    Interleave<uint32_t>(x[2], x[3]);
    Interleave<uint64_t>(x[0], x[2]);
    Interleave<uint64_t>(x[1], x[3]);
    const Bits words[4] = {x[0], x[2], x[1], x[3]};
    SOFTHALF_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      if constexpr (kDtype == SOFTHALF_FP32) {
        body(i, AsFloats(words[i]));
      } else if constexpr (kDtype == SOFTHALF_BF16) {
        body(2 * i, AsFloats(hn::ShiftLeft<16>(words[i])));
        body(2 * i + 1, AsFloats(words[i] & SplatBits(0xFFFF0000)));
      } else {
#if !SOFTHALF_HARDWARE_FP16
        body(2 * i, WidenUpperFp16(hn::ShiftLeft<16>(words[i])));
        body(2 * i + 1, WidenUpperFp16(words[i]));
#endif
      }
    }
  }
}

#endif  // SOFTHALF_ONE_LANE

// The same for the last `count` elements of the lines, fewer than a step, into `to`.
template <softhalf_dtype kDtype>
SOFTHALF_NOINLINE void TransposeTail(const Lines& lines, size_t index, size_t count,
                                     Floats (&to)[kMaxTransposeStep]) {
  constexpr size_t kLineBytes = TransposeStep(kDtype) * SizeOf(kDtype);
  alignas(Floats) char padded[kLanes * kLineBytes] = {};
  for (size_t j = 0; j < kLanes; ++j) {
    __builtin_memcpy(padded + j * kLineBytes, At(kDtype, lines.start[j], index),
                     count * SizeOf(kDtype));
  }
  ForEachTransposed<kDtype>(Lines(padded, kLineBytes, kLanes), 0,
                            [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA { to[i] = x; });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_TRANSPOSE_H_
