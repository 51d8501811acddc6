// Products with vectors. They have the bits of the same product in GEMM, whatever the increments.
#include <stdlib.h>

#include "routine.h"

namespace softhalf::cblas {
namespace {

// A vector as a column for the core, whose strides are positive. Any other vector is copied.
template <class T>
class Column {
 public:
  Column(softhalf_dtype dtype, const T* data, blasint count, blasint increment, bool is_read)
      : data_(data), count_(count), increment_(increment) {
    const bool needs_copy = increment <= 0 && data != nullptr;
    layout_ = ColumnMajor(dtype, count, 1, increment > 0 ? increment : 1, true);
    if (!needs_copy) return;
    copy_ = static_cast<T*>(calloc(static_cast<size_t>(count), sizeof(T)));
    is_ready_ = copy_ != nullptr;
    const Strided from(data, count, increment);
    for (blasint i = 0; is_ready_ && is_read && i < count; ++i) copy_[i] = from[i];
  }
  ~Column() { free(copy_); }
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;

  // False if there was no memory for the copy.
  bool is_ready() const { return is_ready_; }
  const softhalf_layout& layout() const { return layout_; }
  T* data() const { return copy_ != nullptr ? copy_ : const_cast<T*>(data_); }

  void WriteBack() const {
    const Strided to(const_cast<T*>(data_), count_, increment_);
    for (blasint i = 0; copy_ != nullptr && i < count_; ++i) to[i] = copy_[i];
  }

 private:
  const T* data_;
  blasint count_, increment_;
  softhalf_layout layout_;
  T* copy_ = nullptr;
  bool is_ready_ = true;
};

constexpr Routine kSbgemv = {"SBGEMV ", SOFTHALF_BF16, SOFTHALF_FP32};
constexpr Routine kShgemv = {"SHGEMV ", SOFTHALF_FP16, SOFTHALF_FP32};
constexpr Routine kBgemv = {"BGEMV ", SOFTHALF_BF16, SOFTHALF_BF16};

// Positions are those of Fortran's argument list.
template <class Output>
void Gemv(const Routine& routine, CBLAS_ORDER order, CBLAS_TRANSPOSE trans, blasint m, blasint n,
          float alpha, const uint16_t* a, blasint lda, const uint16_t* x, blasint incx, float beta,
          Output* y, blasint incy) {
  const char* const name = routine.name;
  if (!IsOrder(order)) return Report(name, kNoPosition);
  if (!IsTranspose(trans)) return Report(name, 1);
  const bool transposed = Transposes(trans);
  if (order == CblasRowMajor) {
    return Gemv(routine, CblasColMajor, transposed ? CblasNoTrans : CblasTrans, n, m, alpha, a, lda,
                x, incx, beta, y, incy);
  }
  if (m < 0) return Report(name, 2);
  if (n < 0) return Report(name, 3);
  if (lda < 1 || lda < m) return Report(name, 6);
  if (incx == 0) return Report(name, 8);
  if (incy == 0) return Report(name, 11);
  if (m == 0 || n == 0) return;

  const blasint rows = transposed ? n : m, cols = transposed ? m : n;
  const Column input(routine.input, x, cols, incx, alpha != 0);
  const Column output(routine.output, y, rows, incy, beta != 0);
  if (!input.is_ready() || !output.is_ready()) return Report(name, kNoPosition);
  softhalf_gemm_args args = softhalf_gemm_defaults(
      ColumnMajor(routine.input, rows, cols, lda, transposed), input.layout(), output.layout());
  args.alpha = alpha;
  args.beta = beta;
  if (Multiply(name, {5, 7, 10}, args, a, input.data(), output.data())) output.WriteBack();
}

}  // namespace
}  // namespace softhalf::cblas

using namespace softhalf::cblas;

#define SOFTHALF_DEFINE_GEMV(name, Input, Output, routine)                                        \
  SOFTHALF_CBLAS_GEMV(name, Input, Output) {                                                      \
    Gemv(routine, order, trans, m, n, routine.Widen(alpha), a, lda, x, incx, routine.Widen(beta), \
         y, incy);                                                                                \
  }

SOFTHALF_DEFINE_GEMV(cblas_sbgemv, softhalf_bf16, float, kSbgemv)
SOFTHALF_DEFINE_GEMV(cblas_shgemv, softhalf_fp16, float, kShgemv)
SOFTHALF_DEFINE_GEMV(cblas_bgemv, softhalf_bf16, softhalf_bf16, kBgemv)

float cblas_sbdot(blasint n, const softhalf_bf16* x, blasint incx, const softhalf_bf16* y,
                  blasint incy) {
  const char* const name = "SBDOT ";
  if (n <= 0) return 0;
  float sum = __builtin_nanf("");  // stays if the call is refused
  const Column left(SOFTHALF_BF16, x, n, incx, true);
  const Column right(SOFTHALF_BF16, y, n, incy, true);
  if (left.is_ready() && right.is_ready()) {
    const softhalf_gemm_args args = softhalf_gemm_defaults(
        softhalf_transposed(left.layout()), right.layout(), softhalf_matrix(SOFTHALF_FP32, 1, 1));
    Multiply(name, {2, 4, kNoPosition}, args, left.data(), right.data(), &sum);
  } else {
    Report(name, kNoPosition);
  }
  return sum;
}
