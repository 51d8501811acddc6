#include "backend.h"

#include <new>

#include "graph.h"
#include "host.h"

namespace softhalf::ggml {
namespace {

struct Backend {
  ggml_backend handle = {};
  Settings settings;
  Stream stream;
};

Backend& Of(ggml_backend_t handle) { return *static_cast<Backend*>(handle->context); }

}  // namespace

ggml_backend_t NewBackend(ggml_backend_dev_t device) {
  static ggml_guid guid = {0x73, 0x6f, 0x66, 0x74, 0x68, 0x61, 0x6c, 0x66,
                           0x9d, 0x41, 0xc2, 0x07, 0x5e, 0xb8, 0x3a, 0xe6};
  auto* const backend = new (std::nothrow) Backend;
  if (backend == nullptr) return nullptr;
  ggml_backend& handle = backend->handle;
  handle.guid = &guid;
  handle.device = device;
  handle.context = backend;
  handle.iface.get_name = [](ggml_backend_t) { return kName; };
  handle.iface.free = [](ggml_backend_t self) { delete &Of(self); };
  handle.iface.graph_compute = [](ggml_backend_t self, ggml_cgraph* graph) {
    return ComputeGraph(Of(self).stream, Of(self).settings, *graph);
  };
  return &handle;
}

void SetThreads(ggml_backend_t backend, int threads) { Of(backend).settings.threads = threads; }

void SetAbortCallback(ggml_backend_t backend, ggml_abort_callback callback, void* data) {
  Of(backend).settings.should_abort = callback;
  Of(backend).settings.abort_data = data;
}

}  // namespace softhalf::ggml
