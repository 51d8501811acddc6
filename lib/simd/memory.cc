#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

template <size_t kSize>
SOFTHALF_INLINE void CopyLanes(const void* from, size_t from_stride, void* to, size_t to_stride,
                               size_t lanes) {
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kLanes; ++i) {
    if (i == lanes) break;
    __builtin_memcpy(static_cast<char*>(to) + i * to_stride * kSize,
                     static_cast<const char*>(from) + i * from_stride * kSize, kSize);
  }
}

SOFTHALF_INLINE void CopyLanes(softhalf_dtype dtype, const void* from, size_t from_stride, void* to,
                               size_t to_stride, size_t lanes) {
  if (dtype == SOFTHALF_FP32) return CopyLanes<4>(from, from_stride, to, to_stride, lanes);
  CopyLanes<2>(from, from_stride, to, to_stride, lanes);
}

}  // namespace

Floats Gather(softhalf_dtype dtype, const void* first, size_t stride, size_t lanes) {
  alignas(Floats) char dense[sizeof(Floats)] = {};
  CopyLanes(dtype, first, stride, dense, 1, lanes);
  return Load(dtype, dense, 0);
}

void Scatter(softhalf_dtype dtype, Floats x, void* first, size_t stride, size_t lanes) {
  alignas(Floats) char dense[sizeof(Floats)];
  Store(dtype, x, dense, 0);
  CopyLanes(dtype, dense, 1, first, stride, lanes);
}

void Widen(softhalf_dtype dtype, const void* array, size_t stride, size_t count, float* to) {
  WithDtypes(
      [&](auto type) SOFTHALF_INLINE_LAMBDA {
        ForEachVector(count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
          StoreFloats(Load(type, array, i, lanes, stride), to + i);
        });
      },
      dtype);
}

}  // namespace softhalf::SOFTHALF_LEVEL
