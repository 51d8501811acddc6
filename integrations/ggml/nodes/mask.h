// The structure in an attention mask. ggml spells out every mask in full, over a padded cache, so
// most of it is -Inf. Finding what is not lets attention skip the rest, which changes no bit.
#ifndef SOFTHALF_GGML_NODES_MASK_H_
#define SOFTHALF_GGML_NODES_MASK_H_

#include <vector>

#include "view.h"

namespace softhalf::ggml {

// Consecutive queries, and a range that holds all the keys that they see.
struct MaskBlock {
  enum Kind {
    kFull,     // the mask is all 0 here
    kCausal,   // it is 0 or -Inf, just as SOFTHALF_CAUSAL says
    kGeneral,  // it must be added
  };

  Kind kind;
  Range queries, keys;
};

// Remembers its answers, since all layers share a mask or two.
class MaskBlocks {
 public:
  // Blocks that cover the queries of `matrix`, which is part of `mask`. Valid until the next call.
  const std::vector<MaskBlock>& Of(const ggml_tensor* mask, const View& matrix);

 private:
  struct Known {
    const ggml_tensor* mask;
    View matrix;
    std::vector<MaskBlock> blocks;
  };
  std::vector<Known> known_;
};

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_NODES_MASK_H_
