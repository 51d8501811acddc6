// The ggml that loaded this library: its functions, and whether it fits the headers of the build.
#ifndef SOFTHALF_GGML_HOST_H_
#define SOFTHALF_GGML_HOST_H_

#include "ggml-backend-impl.h"
#include "ggml-impl.h"

namespace softhalf::ggml {

// These are looked up, not linked. So one that is missing gives a message, the names of the host's
// libraries do not matter, and the host may have been loaded privately, as Python does.
#define SOFTHALF_GGML_HOST_FUNCTIONS(MACRO) \
  MACRO(ggml_add)                           \
  MACRO(ggml_backend_buft_is_host)          \
  MACRO(ggml_backend_cpu_buffer_from_ptr)   \
  MACRO(ggml_backend_cpu_buffer_type)       \
  MACRO(ggml_backend_dev_backend_reg)       \
  MACRO(ggml_backend_get_device)            \
  MACRO(ggml_build_forward_expand)          \
  MACRO(ggml_free)                          \
  MACRO(ggml_get_name)                      \
  MACRO(ggml_glu_op_name)                   \
  MACRO(ggml_init)                          \
  MACRO(ggml_log_internal)                  \
  MACRO(ggml_new_graph_custom)              \
  MACRO(ggml_new_tensor_1d)                 \
  MACRO(ggml_op_desc)                       \
  MACRO(ggml_op_name)                       \
  MACRO(ggml_type_name)                     \
  MACRO(ggml_unary_op_name)                 \
  MACRO(ggml_version)

struct Host {
#define SOFTHALF_GGML_DECLARE(name) decltype(&::name) name;
  SOFTHALF_GGML_HOST_FUNCTIONS(SOFTHALF_GGML_DECLARE)
#undef SOFTHALF_GGML_DECLARE
};

// Valid once AttachToHost has returned.
extern Host host;

// Takes the ggml that holds the code at `caller` as the host. The API number does not cover all
// that changes between versions, so it compares the two, and throws the first difference.
void AttachToHost(const void* caller);

// Whether the node is one of those that the host wants computed this time.
inline bool IsSelected([[maybe_unused]] const ggml_tensor& node) {
#if SOFTHALF_GGML_HAS_TENSOR_FLAG_COMPUTE
  return (node.flags & GGML_TENSOR_FLAG_COMPUTE) != 0;
#else
  return true;
#endif
}

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_HOST_H_
