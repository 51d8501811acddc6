// Finds attention that a graph spells out, as it does without flash attention:
//
//   MUL_MAT(k, q) -> [SCALE -> TANH -> SCALE] -> SOFT_MAX -> MUL_MAT(v', weights)
//
// Node by node, the sums would be cut by a key's place in the cache, so that other sequences there
// would change the bits. Fused, it has the bits of flash attention, and skips masked keys.
#ifndef SOFTHALF_GGML_FUSION_H_
#define SOFTHALF_GGML_FUSION_H_

#include <optional>

#include "nodes/nodes.h"

namespace softhalf::ggml {

struct FusedAttention {
  Attention attention;
  int last;  // the node whose result it gives
};

// The attention that starts at node `first`, if nothing else reads the results along the way.
std::optional<FusedAttention> FindAttention(const ggml_cgraph& graph, int first);

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_FUSION_H_
