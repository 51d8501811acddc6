#include "fusion.h"

#include "host.h"
#include "operations.h"

namespace softhalf::ggml {
namespace {

// Nodes that follow each other, but for views, and of which each alone reads the one before.
class Chain {
 public:
  Chain(const ggml_cgraph& graph, int first) : graph_(graph), last_(first) {}

  // Takes the next node if it is `op`, with the chain's result as that source. Otherwise null.
  const ggml_tensor* Extend(ggml_op op, size_t source = 0) {
    int next = last_ + 1;
    while (next < graph_.n_nodes && !HasWork(*graph_.nodes[next])) ++next;
    if (next == graph_.n_nodes) return nullptr;
    const ggml_tensor* const node = graph_.nodes[next];
    if (node->op != op || node->src[source] != graph_.nodes[last_]) return nullptr;
    if (!ggml_node_has_n_uses(&graph_, last_, 1) || WhyDeclined(*node) != nullptr) return nullptr;
    last_ = next;
    return node;
  }

  int Last() const { return last_; }

 private:
  const ggml_cgraph& graph_;
  int last_;
};

bool IsPlainScale(const ggml_tensor* scale) {
  return scale != nullptr && FloatParameter(*scale, 1) == 0;
}

}  // namespace

std::optional<FusedAttention> FindAttention(const ggml_cgraph& graph, int first) {
  const ggml_tensor& scores = *graph.nodes[first];
  // A graph that was put together by hand, as by the RPC server, may not count uses.
  if (scores.op != GGML_OP_MUL_MAT || graph.use_counts == nullptr) return std::nullopt;
  Chain chain(graph, first);
  const ggml_tensor* const into_cap = chain.Extend(GGML_OP_SCALE);
  const ggml_tensor* out_of_cap = nullptr;
  if (into_cap != nullptr) {
    const ggml_tensor* const tanh = chain.Extend(GGML_OP_UNARY);
    if (tanh == nullptr || tanh->op_params[0] != GGML_UNARY_OP_TANH) return std::nullopt;
    out_of_cap = chain.Extend(GGML_OP_SCALE);
    if (!IsPlainScale(into_cap) || !IsPlainScale(out_of_cap)) return std::nullopt;
  }
  const ggml_tensor* const weights = chain.Extend(GGML_OP_SOFT_MAX);
  const ggml_tensor* const y = weights != nullptr ? chain.Extend(GGML_OP_MUL_MAT, 1) : nullptr;
  if (y == nullptr) return std::nullopt;

  float scale = FloatParameter(*weights, 0), soft_cap = 0;
  if (into_cap != nullptr) {
    soft_cap = scale * FloatParameter(*out_of_cap, 0);
    scale = soft_cap * FloatParameter(*into_cap, 0);
  }
  const Attention attention = {View::Of(scores.src[1]),
                               View::Of(scores.src[0]),
                               View::Of(y->src[0]).Swapped(0, 1),
                               View::Of(y),
                               ActivationDtype(scores),
                               scale,
                               soft_cap,
                               weights->src[1],
                               nullptr};
  if (WhyAttentionDeclined(attention) != nullptr) return std::nullopt;
  return FusedAttention{attention, chain.Last()};
}

}  // namespace softhalf::ggml
