// Correctly rounded divide and square root, from those of a device, which OpenCL lets be 2.5 and
// 3 ulp off. The device's result is only a guess at a significand. An integer remainder corrects
// it, and as that fits 32 bits, the upper halves of its terms can be dropped.
#ifndef SOFTHALF_PORTS_OPENCL_EXACT_H_
#define SOFTHALF_PORTS_OPENCL_EXACT_H_

#include "gpu/device/integer_float.h"

// Tests make the device's own results worse by this many ulp. Up to 60 in all can be corrected.
#ifndef SOFTHALF_PERTURB_ULP
#define SOFTHALF_PERTURB_ULP 0
#endif

// The significand that `estimate`, which is near 1 to 2, stands for.
SPEC_FUNCTION spec_u32 exact_guess(float estimate) {
  const spec_u32 bits = spec_bits(estimate);
  const spec_u32 error = SOFTHALF_PERTURB_ULP;
  return (spec_u32)(spec_float((bits & 4) != 0 ? bits + error : bits - error) * 0x1p23f);
}

SPEC_FUNCTION float exact_divide(float a, float b) {
  const spec_u32 sign = (spec_bits(a) ^ spec_bits(b)) & SPEC_SIGN;
  const spec_u32 top = spec_bits(a) & SPEC_MAGNITUDE;
  const spec_u32 bottom = spec_bits(b) & SPEC_MAGNITUDE;
  if (top - 1 >= SPEC_FP32_MAX || bottom - 1 >= SPEC_FP32_MAX) {  // 0, Inf or NaN
    if (top > SPEC_INFINITY || bottom > SPEC_INFINITY || top == bottom) return spec_float(SPEC_NAN);
    return spec_float(sign | (top > bottom ? SPEC_INFINITY : 0));
  }
  const gpu_unpacked x = gpu_unpack(top);
  const gpu_unpacked y = gpu_unpack(bottom);
  const int doubled = x.significand < y.significand ? 1 : 0;
  const spec_u32 dividend = x.significand << doubled;
  const int divisor = (int)y.significand;
  spec_u32 quotient = exact_guess((float)(int)dividend / (float)divisor);
  int remainder = (int)((dividend << 23) - quotient * y.significand);
  for (; remainder < 0; --quotient) remainder += divisor;
  for (; remainder >= divisor; ++quotient) remainder -= divisor;
  // The remainder is never exactly half of the divisor.
  const spec_u32 fraction = 2 * remainder > divisor ? 3 : remainder != 0 ? 1 : 0;
  const int exponent = x.exponent - y.exponent + 127 - doubled;
  return spec_float(sign | gpu_pack(quotient << 2 | fraction, exponent, GPU_PACK_NEAREST));
}

SPEC_FUNCTION float exact_sqrt(float a) {
  const spec_u32 bits = spec_bits(a);
  if (bits == 0 || bits == SPEC_SIGN || bits == SPEC_INFINITY) return a;
  if (bits > SPEC_INFINITY) return spec_float(SPEC_NAN);
  const gpu_unpacked x = gpu_unpack(bits);
  const spec_u32 twice_exponent = (spec_u32)(x.exponent + 127);
  const spec_u32 square = x.significand << (twice_exponent & 1);
  int root = (int)exact_guess(sqrt((float)(int)square * 0x1p-23f));
  int remainder = (int)((square << 23) - (spec_u32)root * (spec_u32)root);
  for (; remainder < 0; --root) remainder += 2 * root - 1;
  for (; remainder > 2 * root; ++root) remainder -= 2 * root + 1;
  return spec_float(((twice_exponent / 2 - 1) << 23) + (spec_u32)root + (remainder > root ? 1 : 0));
}

#endif  // SOFTHALF_PORTS_OPENCL_EXACT_H_
