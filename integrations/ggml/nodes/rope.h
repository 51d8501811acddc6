// The cosines and sines of ROPE nodes.
#ifndef SOFTHALF_GGML_NODES_ROPE_H_
#define SOFTHALF_GGML_NODES_ROPE_H_

#include <array>
#include <vector>

#include "stream.h"

namespace softhalf::ggml {

// Remembers the last two tables: all layers share one, or one for each of two kinds of attention.
class RopeTables {
 public:
  // The node's table for softhalf_rotary, with a row for each token. Valid until the next call.
  const float* Of(const Stream& stream, const ggml_tensor& node);

 private:
  struct Known {
    const ggml_tensor* node = nullptr;
    std::vector<float> table;
  };
  std::array<Known, 2> known_;
  size_t oldest_ = 0;
};

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_NODES_ROPE_H_
