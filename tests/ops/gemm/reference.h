// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_GEMM_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_GEMM_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

// They read B through its layout, whatever the flags say, so packing a dense B is copying it.
void gemm_activation(const softhalf_gemm_args& args, softhalf_function function, const void* a,
                     const void* b, const void* bias, void* c);
void gemm(const softhalf_gemm_args& args, const void* a, const void* b, const void* bias, void* c);
void pack(const softhalf_layout& layout, const void* b, void* packed, size_t /*packed_bytes*/);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_GEMM_REFERENCE_H_
