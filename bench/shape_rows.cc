// Shapes that suit no kernel's main loop, beside PyTorch's fp32.
#include "cases.h"
#include "rows.h"

namespace bench {

void AddShapeRows() {
  Case large_gelu = Activation(SOFTHALF_GELU, 512, 3072, kForward);
  large_gelu.name += "/large";
  large_gelu.job.scale = 64;
  Case row_dots = Product(4096, 1, 1, 256, "NT");
  row_dots.expression = "torch.einsum(\"nid,ndj->nij\", a, b)";
  const Case cases[] = {AxisSoftmax({2, 2, 256, 256}, 1),
                        CrossEntropy({2, 2, 256, 256}),
                        RowNorm(32768, 16, false, kForward),
                        RowNorm(8192, 64, true, kForward),
                        RowNorm(8192, 64, true, kBackward),
                        Softmax(65536, 8, false, kForward),
                        Softmax(65536, 8, false, kBackward),
                        Product(1, 1, 1, 1 << 20, "NT"),
                        Product(1, 1, 4, 262144, "NT"),
                        Product(1, 1, 4, 262144, "NN"),
                        row_dots,
                        Product(50000, 2, 2, 2, "NN"),
                        Product(1000, 16, 16, 16, "NN"),
                        Product(1, 1024, 1024, 1, "NN"),
                        Attention(4, 256, 4096, 64, true),
                        Embedding(200000, 5000, 16, kBackward),
                        Embedding(2000000, 5000, 16, kBackward),
                        AdamW(1, {256, 256, 3, 3}, kChannelsLast),
                        AdamW(500, {40}, kChannelsFirst),
                        Product(1, 1, 64, 64, "NT", true),
                        Softmax(1, 10, false, kForward),
                        RowNorm(512, 768, true, kForward),
                        RowNorm(512, 768, true, kBackward),
                        Activation(SOFTHALF_GELU, 512, 3072, kForward),
                        large_gelu};
  for (const Case& work : cases) AddBesidePyTorch(work, 0.9, "shapes/");
  AddGrowth("embedding/backward", Embedding(2000000, 5000, 16, kBackward),
            Embedding(200000, 5000, 16, kBackward));
}

}  // namespace bench
