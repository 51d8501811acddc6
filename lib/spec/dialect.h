// The files in spec/ define the bits of every result. They use only what C++, OpenCL C and CUDA
// have in common, and this file bridges the rest. Compile them without contraction of a * b + c.
#ifndef SOFTHALF_SPEC_DIALECT_H_
#define SOFTHALF_SPEC_DIALECT_H_

// A GPU port has defined all of this already, in a dialect of its own.
#ifndef SPEC_FUNCTION
#include <stdint.h>

#define SPEC_FUNCTION static inline

typedef uint32_t spec_u32;
typedef uint64_t spec_u64;

SPEC_FUNCTION spec_u32 spec_bits(float value) {
  spec_u32 bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

SPEC_FUNCTION float spec_float(spec_u32 bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// Both are correctly rounded.
SPEC_FUNCTION float spec_divide(float a, float b) { return a / b; }
SPEC_FUNCTION float spec_sqrt(float a) { return __builtin_sqrtf(a); }
#endif

#endif  // SOFTHALF_SPEC_DIALECT_H_
