// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_SUMS_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_SUMS_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void row_sums(const softhalf_sums_args& args, const void* x, void* y);
void column_sums(const softhalf_sums_args& args, const void* x, void* y);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_SUMS_REFERENCE_H_
