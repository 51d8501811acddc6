// Learns on a microcontroller which of three rings a point lies in. A fixed layer, read from flash,
// makes features, and a second layer is trained on them in bf16. No heap, and no workspace.
#include <stdio.h>

#include "softhalf/softhalf.hpp"

namespace {

using softhalf::bf16;
using softhalf::View;

constexpr size_t kInputs = 3;  // x, y, and a constant 1
constexpr size_t kFeatures = 24;
constexpr size_t kRings = 3;
constexpr size_t kBatch = 16;
constexpr int kSteps = 300;

// From -128 to 127.
constexpr int Draw(uint32_t& state) {
  state = state * 1664525 + 1013904223;
  return static_cast<int>(state >> 24) - 128;
}

struct FixedLayer {
  bf16 weights[kInputs * kFeatures];
};

// Computed by the compiler, so it costs no RAM.
constexpr FixedLayer kFixed = [] {
  FixedLayer layer = {};
  uint32_t state = 7;
  for (bf16& weight : layer.weights) weight = bf16(Draw(state)) / bf16(64);
  return layer;
}();

bf16 points[kBatch * kInputs], features[kBatch * kFeatures], logits[kBatch * kRings];
int32_t rings[kBatch];
bf16 weights[kFeatures * kRings], gradients[kFeatures * kRings];
bf16 moment1[kFeatures * kRings], moment2[kFeatures * kRings];

void DrawBatch(uint32_t& state) {
  for (size_t i = 0; i < kBatch; ++i) {
    const int x = Draw(state);
    const int y = Draw(state);
    points[i * kInputs] = bf16(x) / bf16(64);
    points[i * kInputs + 1] = bf16(y) / bf16(64);
    points[i * kInputs + 2] = bf16(1);
    rings[i] = (x * x + y * y > 7000 ? 1 : 0) + (x * x + y * y > 14000 ? 1 : 0);
  }
}

bool Ok(softhalf::Status status) {
  if (!status.ok()) printf("status %d %s\n", static_cast<int>(status.code()), status.message());
  return status.ok();
}

bool Step(const softhalf_optimizer_args& optimizer, float& loss) {
  const View hidden(features, kBatch, kFeatures);
  const View output(logits, kBatch, kRings);
  if (!Ok(softhalf::gemm(nullptr, View(points, kBatch, kInputs),
                         View(kFixed.weights, kInputs, kFeatures), hidden)))
    return false;
  for (bf16& feature : features) feature = abs(feature);

  softhalf::CrossEntropyOptions options = {output};  // the gradient replaces the logits
  options.flags = SOFTHALF_FLUSH_TINY;
  float row_losses[kBatch];
  return Ok(softhalf::gemm(nullptr, hidden, View(weights, kFeatures, kRings), output)) &&
         Ok(softhalf::cross_entropy(nullptr, output, rings, row_losses, &loss, options)) &&
         Ok(softhalf::gemm(nullptr, hidden.transposed(), output,
                           View(gradients, kFeatures, kRings))) &&
         Ok(softhalf_optimizer_step(nullptr, &optimizer, weights, gradients, moment1, moment2,
                                    nullptr));
}

}  // namespace

int main() {
  softhalf_optimizer_args optimizer =
      softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, kFeatures * kRings);
  optimizer.learning_rate = 0.03;
  uint32_t state = 1;
  float recent = 0;
  for (int step = 1; step <= kSteps; ++step, ++optimizer.step) {
    DrawBatch(state);
    float loss = 0;
    if (!Step(optimizer, loss)) return 1;
    recent += loss;
    if (step % 50 != 0) continue;
    printf("step %d, mean loss %d/1000\n", step, static_cast<int>(recent * 20));
    recent = 0;
  }
  uint32_t digest = 0x811C9DC5;
  for (const bf16 weight : weights) digest = (digest ^ weight.bits()) * 0x01000193;
  printf("digest %08lx\n", static_cast<unsigned long>(digest));
  return 0;
}
