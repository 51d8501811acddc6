// The functions without a context that softhalf-check calls, on the oracle. A program that links
// this does not link the library.
#include <algorithm>
#include <cmath>

#include "softhalf/softhalf.h"
#include "support/oracle.h"

namespace {

// a * b is exact. The sum is nudged toward what it lost, so that it cannot pose as a tie.
double Fma(double a, double b, double c) {
  const double product = a * b, sum = product + c, added = sum - product;
  const double lost = (product - (sum - added)) + (c - added);
  return lost != 0 && std::isfinite(sum) ? std::nextafter(sum, lost * oracle::kInf) : sum;
}

}  // namespace

#define SOFTHALF_SCALAR(name, dtype, parameters, exact)                           \
  uint16_t name parameters {                                                      \
    const auto value = [](uint16_t bits) { return oracle::Decode(dtype, bits); }; \
    return static_cast<uint16_t>(oracle::Encode(dtype, exact));                   \
  }
#define SOFTHALF_SCALARS(T, dtype)                                                          \
  SOFTHALF_SCALAR(softhalf_##T##_add, dtype, (uint16_t a, uint16_t b), value(a) + value(b)) \
  SOFTHALF_SCALAR(softhalf_##T##_sub, dtype, (uint16_t a, uint16_t b), value(a) - value(b)) \
  SOFTHALF_SCALAR(softhalf_##T##_mul, dtype, (uint16_t a, uint16_t b), value(a) * value(b)) \
  SOFTHALF_SCALAR(softhalf_##T##_div, dtype, (uint16_t a, uint16_t b), value(a) / value(b)) \
  SOFTHALF_SCALAR(softhalf_##T##_sqrt, dtype, (uint16_t a), std::sqrt(value(a)))            \
  SOFTHALF_SCALAR(softhalf_##T##_fma, dtype, (uint16_t a, uint16_t b, uint16_t c),          \
                  Fma(value(a), value(b), value(c)))

SOFTHALF_SCALARS(bf16, SOFTHALF_BF16)
SOFTHALF_SCALARS(fp16, SOFTHALF_FP16)

softhalf_status softhalf_gradient_scale(double sum_squares, double loss_scale, double max_norm,
                                        double* gradient_scale) {
  *gradient_scale =
      std::min(1.0, max_norm / (std::sqrt(sum_squares) / loss_scale + 1e-6)) / loss_scale;
  return {};
}

// The references need no workspace.

softhalf_status softhalf_attention_workspace(const softhalf_attention_args* /*args*/,
                                             size_t /*threads*/,
                                             softhalf_workspace_size* /*size*/) {
  return {};
}

softhalf_status softhalf_attention_backward_workspace(
    const softhalf_attention_backward_args* /*args*/, size_t /*threads*/,
    softhalf_workspace_size* /*size*/) {
  return {};
}
