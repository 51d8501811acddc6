// Element access and reductions for the reference loops on softhalf_tensor.
#ifndef SOFTHALF_TESTS_REFERENCE_TENSORS_H_
#define SOFTHALF_TESTS_REFERENCE_TENSORS_H_

#include <array>
#include <vector>

#include "reference/elements.h"
#include "softhalf/softhalf.h"

namespace reference {

using Indices = std::array<size_t, SOFTHALF_MAX_RANK>;

inline bool Has(const softhalf_tensor& tensor) { return tensor.dtype != SOFTHALF_NONE; }

inline size_t CountOf(const softhalf_tensor& tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor.rank; ++axis) count *= tensor.sizes[axis];
  return count;
}

// The same shape, with size 1 along all axes but those whose bits are set.
inline softhalf_tensor Only(softhalf_tensor tensor, uint32_t axes) {
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if ((axes >> axis & 1) == 0) tensor.sizes[axis] = 1;
  }
  return tensor;
}

// Calls body(indices, flat) in row-major order.
template <class Body>
void ForEachIndex(const softhalf_tensor& shape, const Body& body) {
  Indices at = {};
  for (size_t flat = 0, count = CountOf(shape); flat < count; ++flat) {
    body(at, flat);
    for (size_t axis = shape.rank; axis-- > 0; at[axis] = 0) {
      if (++at[axis] < shape.sizes[axis]) break;
    }
  }
}

// `at` indexes a tensor of `rank` axes, to which this one broadcasts.
inline size_t OffsetOf(const softhalf_tensor& tensor, const Indices& at, size_t rank) {
  size_t offset = 0;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.sizes[axis] != 1) offset += at[axis + rank - tensor.rank] * tensor.strides[axis];
  }
  return offset;
}

inline float Get(const softhalf_tensor& tensor, const void* data, const Indices& at) {
  return Get(tensor.dtype, data, OffsetOf(tensor, at, tensor.rank));
}

inline float GetOr(const softhalf_tensor& tensor, const void* data, const Indices& at,
                   float otherwise) {
  return Has(tensor) ? Get(tensor, data, at) : otherwise;
}

// Obeys SOFTHALF_ACCUMULATE and SOFTHALF_FLUSH_TINY.
inline void Write(const softhalf_tensor& tensor, void* data, softhalf_flags flags,
                  const Indices& at, float x) {
  if ((flags & SOFTHALF_ACCUMULATE) != 0) x += Get(tensor, data, at);
  Put(tensor.dtype, data, OffsetOf(tensor, at, tensor.rank), Flushed(flags, x));
}

inline void WriteIndex(softhalf_dtype dtype, void* array, size_t i, int64_t index) {
  if (dtype == SOFTHALF_INT32) {
    static_cast<int32_t*>(array)[i] = static_cast<int32_t>(index);
  } else {
    static_cast<int64_t*>(array)[i] = index;
  }
}

// All elements in row-major order; or those along some axes, from `start` on.
inline std::vector<float> Values(const softhalf_tensor& tensor, const void* data,
                                 uint32_t axes = ~0U, const Indices& start = {}) {
  std::vector<float> values;
  const size_t first = OffsetOf(tensor, start, tensor.rank);
  ForEachIndex(Only(tensor, axes), [&](const Indices& at, size_t) {
    values.push_back(Get(tensor.dtype, data, first + OffsetOf(tensor, at, tensor.rank)));
  });
  return values;
}

// The inverse.
inline void WriteValues(const softhalf_tensor& tensor, void* data, softhalf_flags flags,
                        const std::vector<float>& values, uint32_t axes = ~0U,
                        const Indices& start = {}) {
  ForEachIndex(Only(tensor, axes), [&](Indices at, size_t flat) {
    for (size_t axis = 0; axis < tensor.rank; ++axis) at[axis] += start[axis];
    Write(tensor, data, flags, at, values[flat]);
  });
}

// The order of softhalf_reduce.
template <class Term>
float ReducedSum(size_t count, const Term& term) {
  spec_sum total = {};
  for (size_t block = 0; block < count; block += SPEC_REDUCE_BLOCK) {
    float sums[16] = {};
    const auto at = [&](size_t i) { return i < count ? term(i) : 0.0f; };
    for (size_t round = block; round < count && round < block + SPEC_REDUCE_BLOCK;
         round += SPEC_REDUCE_ROUND) {
      for (size_t i = round; i < round + 16 && i < count; ++i)
        sums[i - round] += (at(i) + at(i + 16)) + (at(i + 32) + at(i + 48));
    }
    for (size_t width = 8; width > 0; width /= 2) {
      for (size_t i = 0; i < width; ++i) sums[i] += sums[i + width];
    }
    total = spec_sum_add(total, sums[0]);
  }
  return spec_sum_result(total);
}

inline spec_u32 WordAt(const softhalf_counter& counter, uint64_t i, bool is_second = false) {
  const uint64_t index = counter.first_index + i;
  const spec_key key = spec_random_key(counter.seed, counter.step, counter.stream, index);
  return spec_random_word(is_second ? spec_second_key(key) : key, static_cast<spec_u32>(index));
}

}  // namespace reference

#endif  // SOFTHALF_TESTS_REFERENCE_TENSORS_H_
