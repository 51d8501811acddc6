#include "softhalf/scalar.h"

#include "softhalf/float16.hpp"

using softhalf::bf16;
using softhalf::fp16;

#define SOFTHALF_DEFINE_SCALAR(T)                                                   \
  uint16_t softhalf_##T##_from_float(float value) { return T(value).bits(); }       \
  uint16_t softhalf_##T##_from_double(double value) { return T(value).bits(); }     \
  float softhalf_##T##_to_float(uint16_t value) {                                   \
    return static_cast<float>(T::from_bits(value));                                 \
  }                                                                                 \
  uint16_t softhalf_##T##_add(uint16_t a, uint16_t b) {                             \
    return (T::from_bits(a) + T::from_bits(b)).bits();                              \
  }                                                                                 \
  uint16_t softhalf_##T##_sub(uint16_t a, uint16_t b) {                             \
    return (T::from_bits(a) - T::from_bits(b)).bits();                              \
  }                                                                                 \
  uint16_t softhalf_##T##_mul(uint16_t a, uint16_t b) {                             \
    return (T::from_bits(a) * T::from_bits(b)).bits();                              \
  }                                                                                 \
  uint16_t softhalf_##T##_div(uint16_t a, uint16_t b) {                             \
    return (T::from_bits(a) / T::from_bits(b)).bits();                              \
  }                                                                                 \
  uint16_t softhalf_##T##_sqrt(uint16_t a) { return sqrt(T::from_bits(a)).bits(); } \
  uint16_t softhalf_##T##_fma(uint16_t a, uint16_t b, uint16_t c) {                 \
    return fma(T::from_bits(a), T::from_bits(b), T::from_bits(c)).bits();           \
  }

SOFTHALF_DEFINE_SCALAR(bf16)
SOFTHALF_DEFINE_SCALAR(fp16)
