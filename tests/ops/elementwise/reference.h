// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_ELEMENTWISE_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_ELEMENTWISE_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void Binary(const softhalf_binary_args& args, bool is_product, const void* a, const void* b,
            void* y);
void scale(const softhalf_scale_args& args, const void* x, void* y);

inline constexpr auto add = kVariant<Binary, false>;
inline constexpr auto multiply = kVariant<Binary, true>;

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_ELEMENTWISE_REFERENCE_H_
