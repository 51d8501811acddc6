// ggml's backend object, of which a host makes one for each context.
#ifndef SOFTHALF_GGML_BACKEND_H_
#define SOFTHALF_GGML_BACKEND_H_

#include "ggml-backend.h"

namespace softhalf::ggml {

// That of the registry, the device and each backend.
constexpr const char* kName = "softhalf";

// Null if there is no memory.
ggml_backend_t NewBackend(ggml_backend_dev_t device);

void SetThreads(ggml_backend_t backend, int threads);
void SetAbortCallback(ggml_backend_t backend, ggml_abort_callback callback, void* data);

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_BACKEND_H_
