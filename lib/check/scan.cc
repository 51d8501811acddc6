#include "check/arguments.h"

namespace softhalf::check {
namespace {

constexpr Role kValues = SOFTHALF_ROLE("values", kInput);
constexpr Role kNonFinite = SOFTHALF_ROLE("non_finite", kOutput);
constexpr Role kSum = SOFTHALF_ROLE("sum", kOutput);
constexpr Role kRange = SOFTHALF_ROLE("range", kOutput);

softhalf_status Scan(softhalf_dtype dtype, size_t count, const Role& result, size_t result_bytes,
                     Operand (&operands)[2]) {
  operands[1] = {&result, nullptr, SOFTHALF_INT64, result_bytes};
  return Describe(kValues, dtype, count, &operands[0]);
}

}  // namespace

softhalf_status CountNonFinite(softhalf_dtype dtype, size_t count, Operand (&operands)[2]) {
  return Scan(dtype, count, kNonFinite, sizeof(uint64_t), operands);
}

softhalf_status SumSquares(softhalf_dtype dtype, size_t count, Operand (&operands)[2]) {
  return Scan(dtype, count, kSum, sizeof(double), operands);
}

softhalf_status ScanFp16Range(softhalf_dtype dtype, size_t count, Operand (&operands)[2]) {
  return Scan(dtype, count, kRange, sizeof(softhalf_fp16_range), operands);
}

}  // namespace softhalf::check
