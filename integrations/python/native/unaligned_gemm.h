// GEMM on factors that are not aligned to their element size, which the C API refuses. The tensors
// of a safetensors file lie so if its header has an odd length.
#ifndef SOFTHALF_PYTHON_UNALIGNED_GEMM_H_
#define SOFTHALF_PYTHON_UNALIGNED_GEMM_H_

#include <cstdint>

#include "softhalf/activation.h"
#include "softhalf/gemm.h"

namespace softhalf::python {

inline bool IsAligned(const void* data, softhalf_dtype dtype) {
  return (reinterpret_cast<uintptr_t>(data) & (softhalf_dtype_size(dtype) - 1)) == 0;
}

// softhalf_gemm, or with a `function`, softhalf_gemm_activation, for any alignment of A and B.
//
// The larger unaligned factor is copied a panel at a time, and multiplied while the panel is in the
// cache, so memory is read once. No copy outlives the call: another owner of the memory may change
// it without PyTorch's knowledge.
softhalf_status GemmAtAnyAlignment(const softhalf_context* context, const softhalf_gemm_args* args,
                                   const softhalf_function* function, const void* a, const void* b,
                                   const void* bias, void* c);

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_UNALIGNED_GEMM_H_
