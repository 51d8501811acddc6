// Reading and writing the rows that indices name: embeddings, and the KV cache.
#include <algorithm>

#include "nodes/nodes.h"
#include "softhalf/embedding.h"

namespace softhalf::ggml {

void GetRows(Pass& pass, const ggml_tensor& node) {
  Stream& stream = pass.stream;
  const View table = stream.WithRows(View::Of(node.src[0])), y = View::Of(&node);
  const View indices = stream.WithRows(View::Of(node.src[1]));
  softhalf_embedding_args args =
      softhalf_embedding_defaults(table.Select(2, 0).Matrices(), y.Select(2, 0).Matrices());
  args.index_dtype = indices.dtype;
  args.ignore_index = INT64_MIN;  // ggml has none
  for (size_t i3 = 0; i3 < y.sizes[3]; ++i3) {
    for (size_t i2 = 0; i2 < y.sizes[2]; ++i2) {
      Check(softhalf_embedding(stream.Context(), &args, table.At(0, 0, i2, i3),
                               indices.At(0, i2, i3), y.At(0, 0, i2, i3)));
    }
  }
}

// All rows are rounded in one call, since those of a transposed cache have one element each.
void SetRows(Pass& pass, const ggml_tensor& node) {
  const View y = View::Of(&node), indices = View::Of(node.src[1]);
  const View x = pass.stream.Staged(View::Of(node.src[0]), y.dtype);
  const size_t row_bytes = x.sizes[0] * x.ElementBytes();
  for (size_t i3 = 0; i3 < x.sizes[3]; ++i3) {
    for (size_t i2 = 0; i2 < x.sizes[2]; ++i2) {
      const View list = indices.Select(2, i3 % indices.sizes[2]).Select(1, i2 % indices.sizes[1]);
      const char* const from = x.At(0, 0, i2, i3);
      char* const to = y.At(0, 0, i2, i3);
      const size_t stride_bytes = y.strides[1] * y.ElementBytes();
      for (size_t row = 0; row < x.sizes[1]; ++row) {
        std::copy_n(from + row * row_bytes, row_bytes,
                    to + IndexAt(list, y.sizes[1], row) * stride_bytes);
      }
    }
  }
}

}  // namespace softhalf::ggml
