// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_CONVERT_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_CONVERT_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void convert(const softhalf_convert_args& args, const void* source, void* destination);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_CONVERT_REFERENCE_H_
