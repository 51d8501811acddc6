// The part of the C API that softhalf-check's cases call, on the reference loops and the oracle.
// A program that links this does not link the library.
#include <algorithm>
#include <cmath>

#include "reference/reference.h"
#include "support/oracle.h"

namespace {

constexpr softhalf_status kOk = {SOFTHALF_OK, "ok"};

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

softhalf_status softhalf_convert(const softhalf_context* /*context*/,
                                 const softhalf_convert_args* args, const void* source,
                                 void* destination) {
  reference::Convert(*args, source, destination);
  return kOk;
}

// The reference reads B through its layout, so packing is copying.
softhalf_status softhalf_pack(const softhalf_context* /*context*/, const softhalf_layout* layout,
                              const void* b, void* packed, size_t /*packed_bytes*/) {
  memcpy(packed, b,
         layout->batch * layout->rows * layout->cols * softhalf_dtype_size(layout->dtype));
  return kOk;
}

softhalf_status softhalf_gemm(const softhalf_context* /*context*/, const softhalf_gemm_args* args,
                              const void* a, const void* b, const void* bias, void* c) {
  reference::Gemm(*args, a, b, bias, c);
  return kOk;
}

softhalf_status softhalf_softmax(const softhalf_context* /*context*/,
                                 const softhalf_softmax_args* args, const void* x, const void* mask,
                                 void* y) {
  reference::Softmax(*args, false, x, mask, y);
  return kOk;
}

softhalf_status softhalf_softmax_backward(const softhalf_context* /*context*/,
                                          const softhalf_softmax_backward_args* args, const void* y,
                                          const void* dy, const void* mask, void* dx) {
  reference::SoftmaxBackward(*args, false, y, dy, mask, dx);
  return kOk;
}

softhalf_status softhalf_log_softmax(const softhalf_context* /*context*/,
                                     const softhalf_softmax_args* args, const void* x,
                                     const void* mask, void* y) {
  reference::Softmax(*args, true, x, mask, y);
  return kOk;
}

softhalf_status softhalf_log_softmax_backward(const softhalf_context* /*context*/,
                                              const softhalf_softmax_backward_args* args,
                                              const void* y, const void* dy, const void* mask,
                                              void* dx) {
  reference::SoftmaxBackward(*args, true, y, dy, mask, dx);
  return kOk;
}

softhalf_status softhalf_cross_entropy(const softhalf_context* /*context*/,
                                       const softhalf_cross_entropy_args* args, const void* logits,
                                       const void* targets, float* row_losses, float* loss,
                                       void* gradient) {
  reference::CrossEntropy(*args, logits, targets, row_losses, loss, gradient);
  return kOk;
}

softhalf_status softhalf_optimizer_step(const softhalf_context* /*context*/,
                                        const softhalf_optimizer_args* args, void* weights,
                                        const void* gradients, void* moment1, void* moment2,
                                        void* extra) {
  reference::OptimizerStep(*args, weights, gradients, moment1, moment2, extra);
  return kOk;
}

softhalf_status softhalf_count_non_finite(const softhalf_context* /*context*/, softhalf_dtype dtype,
                                          size_t count, const void* values, uint64_t* non_finite) {
  *non_finite = reference::Fp16Range(dtype, count, values).non_finite;
  return kOk;
}

softhalf_status softhalf_sum_squares(const softhalf_context* /*context*/, softhalf_dtype dtype,
                                     size_t count, const void* values, double* sum) {
  *sum = reference::SumSquares(dtype, count, values);
  return kOk;
}

softhalf_status softhalf_scan_fp16_range(const softhalf_context* /*context*/, softhalf_dtype dtype,
                                         size_t count, const void* values,
                                         softhalf_fp16_range* range) {
  *range = reference::Fp16Range(dtype, count, values);
  return kOk;
}

softhalf_status softhalf_gradient_scale(double sum_squares, double loss_scale, double max_norm,
                                        double* gradient_scale) {
  *gradient_scale =
      std::min(1.0, max_norm / (std::sqrt(sum_squares) / loss_scale + 1e-6)) / loss_scale;
  return kOk;
}
