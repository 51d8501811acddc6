#include "api/call.h"

using namespace softhalf;

namespace {

softhalf_status Begin(Call& call, const softhalf_context* context, const Array& array,
                      check::ScanRules& rules, const void* result) {
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(rules(array.dtype, array.count, operands));
  return check::Buffers(call.context(), operands, {array.values, result});
}

}  // namespace

softhalf_status softhalf_count_non_finite(const softhalf_context* context, softhalf_dtype dtype,
                                          size_t count, const void* values, uint64_t* non_finite) {
  const Array array = {dtype, count, values};
  Call call;
  SOFTHALF_TRY(Begin(call, context, array, check::CountNonFinite, non_finite));
  SOFTHALF_AT_LEVEL(call, CountNonFinite)(call.context(), array, non_finite);
  return kOk;
}

softhalf_status softhalf_sum_squares(const softhalf_context* context, softhalf_dtype dtype,
                                     size_t count, const void* values, double* sum) {
  const Array array = {dtype, count, values};
  Call call;
  SOFTHALF_TRY(Begin(call, context, array, check::SumSquares, sum));
  SOFTHALF_AT_LEVEL(call, SumSquares)(call.context(), array, sum);
  return kOk;
}

softhalf_status softhalf_scan_fp16_range(const softhalf_context* context, softhalf_dtype dtype,
                                         size_t count, const void* values,
                                         softhalf_fp16_range* range) {
  const Array array = {dtype, count, values};
  Call call;
  SOFTHALF_TRY(Begin(call, context, array, check::ScanFp16Range, range));
  SOFTHALF_AT_LEVEL(call, ScanFp16Range)(call.context(), array, range);
  return kOk;
}
