// ggml's matrix product takes [N,K] weights only. The rows are given in the type of the weights,
// which spares it a conversion.
#include <memory>

#include "peers/gemm_peers.h"
#include "peers/library.h"

namespace bench {
namespace {

using Handle = void*;

struct ContextOptions {
  size_t bytes;
  void* memory;
  bool leaves_tensors_unallocated;
};

std::function<void()> Prepare(const Library& ggml, Handle backend, int type, const GemmShape& shape,
                              void* a, void* b, float* c) {
  if (shape.transposed_a || !shape.transposed_b) return nullptr;
  const std::shared_ptr<void> context(
      ggml.Get<Handle(ContextOptions)>("ggml_init")({size_t{1} << 20, nullptr, true}),
      ggml.Get<void(Handle)>("ggml_free"));
  std::vector<std::shared_ptr<void>> buffers;
  const auto placed = [&](Handle tensor, void* data) {
    const size_t bytes = ggml.Get<size_t(Handle)>("ggml_nbytes")(tensor);
    buffers.emplace_back(
        ggml.Get<Handle(void*, size_t)>("ggml_backend_cpu_buffer_from_ptr")(data, bytes),
        ggml.Get<void(Handle)>("ggml_backend_buffer_free"));
    ggml.Get<int(Handle, Handle, void*)>("ggml_backend_tensor_alloc")(buffers.back().get(), tensor,
                                                                      data);
    return tensor;
  };
  const auto matrix = [&](size_t lines, void* data) {
    return placed(
        ggml.Get<Handle(Handle, int, int64_t, int64_t)>("ggml_new_tensor_2d")(
            context.get(), type, static_cast<int64_t>(shape.k), static_cast<int64_t>(lines)),
        data);
  };
  Handle product = ggml.Get<Handle(Handle, Handle, Handle)>("ggml_mul_mat")(
      context.get(), matrix(shape.n, b), matrix(shape.m, a));
  Handle graph = ggml.Get<Handle(Handle)>("ggml_new_graph")(context.get());
  ggml.Get<void(Handle, Handle)>("ggml_build_forward_expand")(graph, placed(product, c));
  const auto compute = ggml.Get<int(Handle, Handle)>("ggml_backend_graph_compute");
  return [compute, backend, graph, context, buffers] { compute(backend, graph); };
}

}  // namespace

void FindGgmlPeers(std::vector<GemmPeer>& peers) {
  const Library ggml("libggml-cpu.so");
  if (!ggml) return Announce("ggml", "not found");
  Handle backend = ggml.Get<Handle()>("ggml_backend_cpu_init")();
  ggml.Get<void(Handle, int)>("ggml_backend_cpu_set_n_threads")(backend, 1);
  std::string description = ggml.Get<const char*()>("ggml_version")();
  for (const std::string feature : {"avx2", "avx512", "neon", "llamafile"}) {
    if (ggml.Get<int()>(("ggml_cpu_has_" + feature).c_str())() != 0) description += " " + feature;
  }
  Announce("ggml", description);
  const auto with_type = [=](int type) {
    return [=](const GemmShape& shape, void* a, void* b, float* c) {
      return Prepare(ggml, backend, type, shape, a, b, c);
    };
  };
  constexpr int kGgmlFp16 = 1, kGgmlBf16 = 30;
  peers.push_back({"ggml bf16", SOFTHALF_BF16, with_type(kGgmlBf16)});
  peers.push_back({"ggml fp16", SOFTHALF_FP16, with_type(kGgmlFp16)});
}

}  // namespace bench
