#include "simd/memory.h"

#include "simd/partial.h"

namespace softhalf::SOFTHALF_LEVEL {

Floats Gather(softhalf_dtype dtype, const void* first, size_t stride, size_t lanes) {
  if (lanes == 0) return Zeros();
  if (dtype != SOFTHALF_FP32) return GatherHalves(dtype, first, stride, lanes);
  float dense[kLanes] = {};
  ForEachLane<0>(lanes, [&](size_t i) SOFTHALF_INLINE_LAMBDA {
    dense[i] = static_cast<const float*>(first)[i * stride];
  });
  return LoadFloats(dense);
}

void Scatter(softhalf_dtype dtype, Floats x, void* first, size_t stride, size_t lanes) {
  if (lanes == 0) return;
  if (dtype != SOFTHALF_FP32) return ScatterHalves(dtype, x, first, stride, lanes);
  float dense[kLanes];
  StoreFloats(x, dense);
  ForEachLane<0>(lanes, [&](size_t i) SOFTHALF_INLINE_LAMBDA {
    static_cast<float*>(first)[i * stride] = dense[i];
  });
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
