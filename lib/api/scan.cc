#include "api/call.h"

using namespace softhalf;

namespace {

softhalf_status Begin(Call& call, const softhalf_context* context, const Array& array,
                      const check::Role& result_role, const void* result, size_t result_bytes) {
  static constexpr check::Role kValues = SOFTHALF_ROLE("values", check::kInput);
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Describe(kValues, array.dtype, array.count, &operands[0]));
  operands[1] = {&result_role, nullptr, SOFTHALF_INT64, result_bytes};
  return check::Buffers(call.context(), operands, {array.values, result});
}

}  // namespace

softhalf_status softhalf_count_non_finite(const softhalf_context* context, softhalf_dtype dtype,
                                          size_t count, const void* values, uint64_t* non_finite) {
  static constexpr check::Role kResult = SOFTHALF_ROLE("non_finite", check::kOutput);
  const Array array = {dtype, count, values};
  Call call;
  SOFTHALF_TRY(Begin(call, context, array, kResult, non_finite, sizeof *non_finite));
  SOFTHALF_AT_LEVEL(call, CountNonFinite)(call.context(), array, non_finite);
  return kOk;
}

softhalf_status softhalf_sum_squares(const softhalf_context* context, softhalf_dtype dtype,
                                     size_t count, const void* values, double* sum) {
  static constexpr check::Role kResult = SOFTHALF_ROLE("sum", check::kOutput);
  const Array array = {dtype, count, values};
  Call call;
  SOFTHALF_TRY(Begin(call, context, array, kResult, sum, sizeof *sum));
  SOFTHALF_AT_LEVEL(call, SumSquares)(call.context(), array, sum);
  return kOk;
}

softhalf_status softhalf_scan_fp16_range(const softhalf_context* context, softhalf_dtype dtype,
                                         size_t count, const void* values,
                                         softhalf_fp16_range* range) {
  static constexpr check::Role kResult = SOFTHALF_ROLE("range", check::kOutput);
  const Array array = {dtype, count, values};
  Call call;
  SOFTHALF_TRY(Begin(call, context, array, kResult, range, sizeof *range));
  SOFTHALF_AT_LEVEL(call, ScanFp16Range)(call.context(), array, range);
  return kOk;
}
