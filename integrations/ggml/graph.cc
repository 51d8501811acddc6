#include "graph.h"

#include <algorithm>
#include <cstddef>
#include <new>
#include <stdexcept>

#include "fusion.h"
#include "host.h"
#include "operations.h"

namespace softhalf::ggml {
namespace {

void Prefetch(const ggml_tensor* tensor) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < offsetof(ggml_tensor, name); at += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(tensor) + at);
}

// Since the last token, the weights have driven the graph's own structs out of every cache.
void PrefetchAfter(const ggml_cgraph& graph, int index) {
  constexpr int kLead = 2;
  if (index + 2 * kLead >= graph.n_nodes) return;
  Prefetch(graph.nodes[index + 2 * kLead]);
  const ggml_tensor* const first_source = graph.nodes[index + kLead]->src[0];
  if (first_source != nullptr) Prefetch(first_source);
}

// Returns the last node that is done, which after fusing is a later one.
int ComputeNode(Pass& pass, const ggml_cgraph& graph, int index) {
  const ggml_tensor& node = *graph.nodes[index];
  // A host without a scheduler may never have asked.
  if (const Reason reason = WhyDeclined(node)) throw std::invalid_argument(reason);
  const Stream::Scope scope(pass.stream);
  if (const std::optional<FusedAttention> fused = FindAttention(graph, index)) {
    Attend(pass, fused->attention);
    return fused->last;
  }
  OperationOf(node)->compute(pass, node);
  return index;
}

void LogFailure(const ggml_tensor* node, const char* cause) {
  if (node == nullptr) return host.ggml_log_internal(GGML_LOG_LEVEL_ERROR, "softhalf: %s\n", cause);
  host.ggml_log_internal(GGML_LOG_LEVEL_ERROR, "softhalf: %s '%s' failed: %s\n",
                         host.ggml_op_desc(node), node->name, cause);
}

}  // namespace

ggml_status ComputeGraph(Stream& stream, const Settings& settings, const ggml_cgraph& graph) {
  const ggml_tensor* node = nullptr;
  try {
    stream.UseThreads(std::max(settings.threads, 1));
    Pass pass = {stream};
    for (int index = 0; index < graph.n_nodes; ++index) {
      node = graph.nodes[index];
      PrefetchAfter(graph, index);
      if (!HasWork(*node)) continue;
      if (settings.should_abort != nullptr && settings.should_abort(settings.abort_data))
        return GGML_STATUS_ABORTED;
      index = ComputeNode(pass, graph, index);
    }
    return GGML_STATUS_SUCCESS;
  } catch (const std::bad_alloc&) {
    LogFailure(node, "out of memory");
    return GGML_STATUS_ALLOC_FAILED;
  } catch (const std::exception& error) {
    LogFailure(node, error.what());
    return GGML_STATUS_FAILED;
  }
}

}  // namespace softhalf::ggml
