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

// Column-major, and with the positions of Fortran's argument list.
void Gemv(const char* name, bool transposed, blasint m, blasint n, float alpha,
          const softhalf_bf16* a, blasint lda, const softhalf_bf16* x, blasint incx, float beta,
          float* y, blasint incy) {
  if (m < 0) return Report(name, 2);
  if (n < 0) return Report(name, 3);
  if (lda < 1 || lda < m) return Report(name, 6);
  if (incx == 0) return Report(name, 8);
  if (incy == 0) return Report(name, 11);
  if (m == 0 || n == 0) return;

  const blasint rows = transposed ? n : m, cols = transposed ? m : n;
  const Column input(SOFTHALF_BF16, x, cols, incx, alpha != 0);
  const Column output(SOFTHALF_FP32, y, rows, incy, beta != 0);
  if (!input.is_ready() || !output.is_ready()) return Report(name, kNoPosition);
  softhalf_gemm_args args = softhalf_gemm_defaults(
      ColumnMajor(SOFTHALF_BF16, rows, cols, lda, transposed), input.layout(), output.layout());
  args.alpha = alpha;
  args.beta = beta;
  if (Multiply(name, {5, 7, 10}, args, a, input.data(), output.data())) output.WriteBack();
}

}  // namespace
}  // namespace softhalf::cblas

using namespace softhalf::cblas;

void cblas_sbgemv(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, blasint m, blasint n, float alpha,
                  const softhalf_bf16* a, blasint lda, const softhalf_bf16* x, blasint incx,
                  float beta, float* y, blasint incy) {
  const char* const name = "SBGEMV ";
  if (!IsOrder(order)) return Report(name, kNoPosition);
  if (!IsTranspose(trans)) return Report(name, 1);
  const bool by_rows = order == CblasRowMajor;
  Gemv(name, Transposes(trans) != by_rows, by_rows ? n : m, by_rows ? m : n, alpha, a, lda, x, incx,
       beta, y, incy);
}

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
