// What the argument rules and the kernels must agree on about packed weights.
#ifndef SOFTHALF_SIMD_PACKED_FORM_H_
#define SOFTHALF_SIMD_PACKED_FORM_H_

#include <stddef.h>

namespace softhalf {

// They keep this many columns side by side: a cache line of 16-bit values.
constexpr size_t kGroupLines = 32;

}  // namespace softhalf

#endif  // SOFTHALF_SIMD_PACKED_FORM_H_
