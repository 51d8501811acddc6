// The floating-point formats from their definition, in double. Shares nothing with the library.
#ifndef SOFTHALF_TESTS_SUPPORT_ORACLE_H_
#define SOFTHALF_TESTS_SUPPORT_ORACLE_H_

#include <cstdint>
#include <limits>

#include "softhalf/layout.h"

namespace oracle {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// `dtype` is bf16, fp16 or fp32 throughout.

double Largest(softhalf_dtype dtype);

// The distance between the values of the format around x.
double Ulp(softhalf_dtype dtype, double x);

double Nearest(softhalf_dtype dtype, double x);
double TowardZero(softhalf_dtype dtype, double x);

double Decode(softhalf_dtype dtype, uint32_t bits);
// Of the nearest value.
uint32_t Encode(softhalf_dtype dtype, double x);

// The same value and sign, or both NaN.
bool Same(double a, double b);

}  // namespace oracle

#endif  // SOFTHALF_TESTS_SUPPORT_ORACLE_H_
