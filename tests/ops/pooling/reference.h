// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_POOLING_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_POOLING_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void pooling(const softhalf_pooling_args& args, const void* x, void* y, void* indices);
void pooling_backward(const softhalf_pooling_args& args, const void* dy, const void* indices,
                      void* dx);
void Resize(const softhalf_resize_args& args, bool is_backward, const void* from, void* to);

inline constexpr auto resize = kVariant<Resize, false>;
inline constexpr auto resize_backward = kVariant<Resize, true>;

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_POOLING_REFERENCE_H_
