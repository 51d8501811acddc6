// What the routines share: reading BLAS arguments, reporting bad ones, and running a product.
#ifndef SOFTHALF_CBLAS_ROUTINE_H_
#define SOFTHALF_CBLAS_ROUTINE_H_

#include "softhalf/cblas.h"
#include "softhalf/gemm.h"

namespace softhalf::cblas {

// The position of a fault that no numbered argument is to blame for, such as a bad order.
constexpr blasint kNoPosition = 0;

// Hands a fault to the program's xerbla, or prints it if there is none. `name` is Fortran's.
void Report(const char* name, blasint position);

// Reports the position unless the condition holds, and returns the condition.
inline bool Require(bool condition, const char* name, blasint position) {
  if (!condition) Report(name, position);
  return condition;
}

// A product's name, the type of its factors, and that of its result, alpha and beta.
struct Routine {
  static float Widen(float scalar) { return scalar; }
  float Widen(uint16_t scalar) const {
    return output == SOFTHALF_BF16 ? softhalf_bf16_to_float(scalar)
                                   : softhalf_fp16_to_float(scalar);
  }

  const char* name;
  softhalf_dtype input, output;
};

// The positions of the buffers of a product, for faults that only the core can see.
struct Positions {
  blasint a, b, c;
};

// softhalf_gemm, on the library's threads and the calling thread's workspace. False if reported.
bool Multiply(const char* name, Positions positions, const softhalf_gemm_args& args, const void* a,
              const void* b, void* c);

// Reports what Multiply would, but computes nothing.
bool CanMultiply(const char* name, Positions positions, const softhalf_gemm_args& args,
                 const void* a, const void* b, void* c);

inline bool IsOrder(CBLAS_ORDER order) { return order == CblasRowMajor || order == CblasColMajor; }
inline bool IsTranspose(CBLAS_TRANSPOSE op) { return op >= CblasNoTrans && op <= CblasConjNoTrans; }
inline bool Transposes(CBLAS_TRANSPOSE op) { return op == CblasTrans || op == CblasConjTrans; }

// A column-major matrix that is rows x cols once it has been transposed, if it is to be.
inline softhalf_layout ColumnMajor(softhalf_dtype dtype, blasint rows, blasint cols,
                                   blasint leading, bool transposed = false) {
  softhalf_layout layout =
      softhalf_matrix(dtype, static_cast<size_t>(rows), static_cast<size_t>(cols));
  layout.row_stride = transposed ? static_cast<size_t>(leading) : 1;
  layout.col_stride = transposed ? 1 : static_cast<size_t>(leading);
  return layout;
}

// A BLAS vector, indexed in its own order.
template <class T>
class Strided {
 public:
  Strided(T* data, blasint count, blasint increment)
      : data_(data),
        increment_(static_cast<ptrdiff_t>(increment)),
        first_(increment < 0 ? (1 - static_cast<ptrdiff_t>(count)) * increment_ : 0) {}

  T& operator[](blasint i) const { return data_[first_ + static_cast<ptrdiff_t>(i) * increment_]; }

 private:
  T* data_;
  ptrdiff_t increment_, first_;
};

}  // namespace softhalf::cblas

#endif  // SOFTHALF_CBLAS_ROUTINE_H_
