#include "softhalf/convert.h"

#include "routine.h"

namespace softhalf::cblas {
namespace {

constexpr blasint kBlock = 256;

constexpr softhalf_dtype DtypeOf(const softhalf_bf16* /*values*/) { return SOFTHALF_BF16; }
constexpr softhalf_dtype DtypeOf(const float* /*values*/) { return SOFTHALF_FP32; }
constexpr softhalf_dtype DtypeOf(const double* /*values*/) { return SOFTHALF_FP64; }

template <class From, class To>
bool ConvertDense(const char* name, blasint n, const From* in, To* out) {
  const auto args = softhalf_convert_defaults(DtypeOf(in), DtypeOf(out), static_cast<size_t>(n));
  const softhalf_code code = softhalf_convert(nullptr, &args, in, out).code;
  if (code != SOFTHALF_OK) Report(name, code == SOFTHALF_OVERLAP ? 4 : kNoPosition);
  return code == SOFTHALF_OK;
}

template <class From, class To>
void Convert(const char* name, blasint n, const From* in, blasint incin, To* out, blasint incout) {
  if (n <= 0) return;
  if (in == nullptr) return Report(name, 2);
  if (out == nullptr) return Report(name, 4);
  if (incin == 1 && incout == 1) {
    ConvertDense(name, n, in, out);
    return;
  }
  const Strided source(in, n, incin);
  const Strided destination(out, n, incout);
  From gathered[kBlock];
  To converted[kBlock];
  for (blasint done = 0, count = 0; done < n; done += count) {
    count = n - done < kBlock ? n - done : kBlock;
    for (blasint i = 0; i < count; ++i) gathered[i] = source[done + i];
    if (!ConvertDense(name, count, gathered, converted)) return;
    for (blasint i = 0; i < count; ++i) destination[done + i] = converted[i];
  }
}

}  // namespace
}  // namespace softhalf::cblas

using softhalf::cblas::Convert;

void cblas_sbstobf16(blasint n, const float* in, blasint incin, softhalf_bf16* out,
                     blasint incout) {
  Convert("SBSTOBF16 ", n, in, incin, out, incout);
}

void cblas_sbdtobf16(blasint n, const double* in, blasint incin, softhalf_bf16* out,
                     blasint incout) {
  Convert("SBDTOBF16 ", n, in, incin, out, incout);
}

void cblas_sbf16tos(blasint n, const softhalf_bf16* in, blasint incin, float* out, blasint incout) {
  Convert("SBF16TOS ", n, in, incin, out, incout);
}

void cblas_dbf16tod(blasint n, const softhalf_bf16* in, blasint incin, double* out,
                    blasint incout) {
  Convert("DBF16TOD ", n, in, incin, out, incout);
}
