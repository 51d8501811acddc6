// Checks of the scalar functions, shared by the quick tests and the exhaustive ones.
#ifndef SOFTHALF_TESTS_SUPPORT_SCALAR_ORACLE_H_
#define SOFTHALF_TESTS_SUPPORT_SCALAR_ORACLE_H_

#include <gtest/gtest.h>

#include <vector>

#include "softhalf/scalar.h"
#include "support/oracle.h"

namespace test {

struct ScalarFormat {
  softhalf_dtype dtype;
  uint16_t (*from_float)(float);
  uint16_t (*from_double)(double);
  float (*to_float)(uint16_t);
  uint16_t (*add)(uint16_t, uint16_t);
  uint16_t (*sub)(uint16_t, uint16_t);
  uint16_t (*mul)(uint16_t, uint16_t);
  uint16_t (*div)(uint16_t, uint16_t);
  uint16_t (*sqrt)(uint16_t);
  uint16_t (*fma)(uint16_t, uint16_t, uint16_t);
  std::vector<double> values = AllValues();  // by bit pattern

  std::vector<double> AllValues() const {
    std::vector<double> all(65536);
    for (uint32_t bits = 0; bits < all.size(); ++bits) all[bits] = oracle::Decode(dtype, bits);
    return all;
  }

  bool Rounds(double exact, uint16_t result) const {
    return oracle::Same(values[result], oracle::Nearest(dtype, exact));
  }

  // Double has over twice the digits of either format, so rounding through it is rounding once.
  bool IsRightFor(uint16_t a, uint16_t b) const {
    const double x = values[a], y = values[b];
    return Rounds(x + y, add(a, b)) && Rounds(x - y, sub(a, b)) && Rounds(x * y, mul(a, b)) &&
           Rounds(x / y, div(a, b));
  }
};

inline const ScalarFormat& ScalarFormatOf(softhalf_dtype dtype) {
  static const ScalarFormat bf16 = {
      SOFTHALF_BF16,          softhalf_bf16_from_float, softhalf_bf16_from_double,
      softhalf_bf16_to_float, softhalf_bf16_add,        softhalf_bf16_sub,
      softhalf_bf16_mul,      softhalf_bf16_div,        softhalf_bf16_sqrt,
      softhalf_bf16_fma};
  static const ScalarFormat fp16 = {
      SOFTHALF_FP16,          softhalf_fp16_from_float, softhalf_fp16_from_double,
      softhalf_fp16_to_float, softhalf_fp16_add,        softhalf_fp16_sub,
      softhalf_fp16_mul,      softhalf_fp16_div,        softhalf_fp16_sqrt,
      softhalf_fp16_fma};
  return dtype == SOFTHALF_BF16 ? bf16 : fp16;
}

class InEachFormat : public testing::TestWithParam<softhalf_dtype> {
 protected:
  const ScalarFormat& format = ScalarFormatOf(GetParam());
};

#define SOFTHALF_SUITE_IN_EACH_FORMAT(Suite)                  \
  using Suite = ::test::InEachFormat;                         \
  INSTANTIATE_TEST_SUITE_P(                                   \
      , Suite, testing::Values(SOFTHALF_BF16, SOFTHALF_FP16), \
      [](const auto& dtype) { return dtype.param == SOFTHALF_BF16 ? "bf16" : "fp16"; })

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_SCALAR_ORACLE_H_
