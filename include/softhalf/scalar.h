/* Scalar bf16 and fp16 arithmetic on bit patterns.
 *
 * Every result is the exact one, rounded once to nearest with ties to even. Subnormals, overflow to
 * Inf and the sign of zero are as IEEE 754 defines them, and a NaN operand or an invalid operation
 * gives a quiet NaN. to_float is exact, and fma(a, b, c) is a * b + c.
 *
 * The code uses integers only, so no compiler flag, floating-point mode or missing FPU affects it,
 * and it raises no exception flag. */
#ifndef SOFTHALF_SCALAR_H_
#define SOFTHALF_SCALAR_H_

#include "softhalf/base.h"

SOFTHALF_BEGIN_C

typedef uint16_t softhalf_bf16;
typedef uint16_t softhalf_fp16;

SOFTHALF_API softhalf_bf16 softhalf_bf16_from_float(float value);
SOFTHALF_API softhalf_bf16 softhalf_bf16_from_double(double value);
SOFTHALF_API float softhalf_bf16_to_float(softhalf_bf16 value);
SOFTHALF_API softhalf_bf16 softhalf_bf16_add(softhalf_bf16 a, softhalf_bf16 b);
SOFTHALF_API softhalf_bf16 softhalf_bf16_sub(softhalf_bf16 a, softhalf_bf16 b);
SOFTHALF_API softhalf_bf16 softhalf_bf16_mul(softhalf_bf16 a, softhalf_bf16 b);
SOFTHALF_API softhalf_bf16 softhalf_bf16_div(softhalf_bf16 a, softhalf_bf16 b);
SOFTHALF_API softhalf_bf16 softhalf_bf16_sqrt(softhalf_bf16 a);
SOFTHALF_API softhalf_bf16 softhalf_bf16_fma(softhalf_bf16 a, softhalf_bf16 b, softhalf_bf16 c);

SOFTHALF_API softhalf_fp16 softhalf_fp16_from_float(float value);
SOFTHALF_API softhalf_fp16 softhalf_fp16_from_double(double value);
SOFTHALF_API float softhalf_fp16_to_float(softhalf_fp16 value);
SOFTHALF_API softhalf_fp16 softhalf_fp16_add(softhalf_fp16 a, softhalf_fp16 b);
SOFTHALF_API softhalf_fp16 softhalf_fp16_sub(softhalf_fp16 a, softhalf_fp16 b);
SOFTHALF_API softhalf_fp16 softhalf_fp16_mul(softhalf_fp16 a, softhalf_fp16 b);
SOFTHALF_API softhalf_fp16 softhalf_fp16_div(softhalf_fp16 a, softhalf_fp16 b);
SOFTHALF_API softhalf_fp16 softhalf_fp16_sqrt(softhalf_fp16 a);
SOFTHALF_API softhalf_fp16 softhalf_fp16_fma(softhalf_fp16 a, softhalf_fp16 b, softhalf_fp16 c);

SOFTHALF_END_C

#endif /* SOFTHALF_SCALAR_H_ */
