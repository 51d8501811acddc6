// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_ROTARY_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_ROTARY_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void rotary_table(const softhalf_rotary_table_args& args, const double* frequencies, float* table);
void Rotary(const softhalf_rotary_args& args, bool is_backward, const void* x, const float* table,
            const void* positions, void* y);

inline constexpr auto rotary = kVariant<Rotary, false>;
inline constexpr auto rotary_backward = kVariant<Rotary, true>;

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_ROTARY_REFERENCE_H_
