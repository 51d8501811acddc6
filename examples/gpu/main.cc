// softhalf-gpu-train: trains a small byte-level language model in bf16 on a GPU and on the CPU,
// with the same code, and compares the weights. While it trains, only batches and the loss cross
// the bus.
#include <cinttypes>
#include <cstdio>
#include <stdexcept>

#include "devices.h"
#include "machine.h"
#include "softhalf/softhalf.hpp"

namespace {

constexpr size_t kBytes = 256;
constexpr size_t kContext = 4;  // the model sees this many bytes, and predicts the next
constexpr size_t kEmbedding = 16;
constexpr size_t kInputs = kContext * kEmbedding;
constexpr size_t kHidden = 128;
constexpr size_t kBatch = 128;
constexpr uint64_t kSteps = 200;
constexpr uint64_t kStepsPerReport = 50;

// Keeps tiny probabilities from becoming fp32 subnormals, which some GPUs flush.
template <class Args>
Args Flushing(Args args) {
  args.flags |= SOFTHALF_FLUSH_TINY;
  return args;
}

constexpr char kText[] =
#include "sample.inc"
    ;

uint32_t Draw(uint32_t& state) {
  state = state * 1664525 + 1013904223;
  return state >> 8;
}

struct Parameter {
  Tensor weights, gradients, moment1, moment2;
};

// Embeddings, RMSNorm, and two layers with a GELU between them.
class Model {
 public:
  explicit Model(Machine& machine) : machine_(machine) {}

  void Step(uint64_t step) {
    DrawBatch();
    Forward();
    Backward();
    uint64_t number = 0;
    for (const Parameter* p : parameters_) {
      softhalf_optimizer_args adamw =
          softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, p->weights.count());
      adamw.flags = SOFTHALF_SKIP_NON_FINITE;
      adamw.learning_rate = 0.01;
      adamw.step = step;
      adamw.tensor = number++;
      RUN_ON(machine_, optimizer_step, Flushing(adamw), p->weights, p->gradients, p->moment1,
             p->moment2, kNone);
    }
  }

  float Loss() const { return machine_.Read<float>(loss_)[0]; }

  uint64_t Digest() const {
    uint64_t digest = 0xCBF29CE484222325;
    for (const Parameter* parameter : parameters_) {
      for (const uint16_t bits : machine_.Read<uint16_t>(parameter->weights))
        digest = (digest ^ bits) * 0x100000001B3;
    }
    return digest;
  }

 private:
  Tensor Matrix(size_t rows, size_t cols, softhalf_dtype dtype = SOFTHALF_BF16) {
    return machine_.Zeros(softhalf_matrix(dtype, rows, cols));
  }

  Parameter NewParameter(size_t rows, size_t cols) {
    const Parameter parameter = {Matrix(rows, cols), Matrix(rows, cols), Matrix(rows, cols),
                                 Matrix(rows, cols)};
    std::vector<softhalf::bf16> values(rows * cols);
    for (softhalf::bf16& value : values)
      value = softhalf::bf16(static_cast<int>(Draw(random_) % 255) - 127) / softhalf::bf16(1024);
    machine_.Write(parameter.weights, values);
    return parameter;
  }

  void DrawBatch() {
    std::vector<int32_t> tokens, targets;
    for (size_t i = 0; i < kBatch; ++i) {
      const char* text = kText + Draw(random_) % (sizeof kText - 1 - kContext);
      for (size_t j = 0; j < kContext; ++j) tokens.push_back(static_cast<unsigned char>(text[j]));
      targets.push_back(static_cast<unsigned char>(text[kContext]));
    }
    machine_.Write(tokens_, tokens);
    machine_.Write(targets_, targets);
  }

  void Multiply(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& bias = kNone) {
    softhalf_gemm_args gemm = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
    gemm.bias = bias.layout;
    RUN_ON(machine_, gemm, Flushing(gemm), a, b, bias, c);
  }

  softhalf_embedding_args Lookup() const {
    return softhalf_embedding_defaults(
        table_.weights.layout, softhalf_matrices(SOFTHALF_BF16, kBatch, kContext, kEmbedding));
  }

  // Leaves the gradient of the logits in their place.
  void Forward() {
    RUN_ON(machine_, embedding, Lookup(), table_.weights, tokens_, inputs_);
    RUN_ON(machine_, rms_norm, Flushing(softhalf_norm_defaults(inputs_.layout)), inputs_, kNone,
           kNone, kNone, kNone, normed_, statistics_);
    Multiply(normed_, first_.weights, linear_, bias_.weights);
    RUN_ON(machine_, activation,
           Flushing(softhalf_activation_defaults(SOFTHALF_GELU, linear_.layout)), linear_, kNone,
           hidden_);
    Multiply(hidden_, second_.weights, logits_);
    RUN_ON(machine_, cross_entropy, Flushing(softhalf_cross_entropy_defaults(logits_.layout)),
           logits_, targets_, row_losses_, loss_, logits_);
  }

  // Each gradient replaces an activation that is no longer needed.
  void Backward() {
    Multiply(hidden_.transposed(), logits_, second_.gradients);
    Multiply(logits_, second_.weights.transposed(), hidden_);
    RUN_ON(machine_, activation_backward,
           Flushing(softhalf_activation_backward_defaults(SOFTHALF_GELU, linear_.layout)), linear_,
           kNone, hidden_, linear_, kNone);
    RUN_ON(machine_, column_sums,
           Flushing(softhalf_sums_defaults(linear_.layout, bias_.gradients.layout)), linear_,
           bias_.gradients);
    Multiply(normed_.transposed(), linear_, first_.gradients);
    Multiply(linear_, first_.weights.transposed(), normed_);
    RUN_ON(machine_, rms_norm_backward, Flushing(softhalf_norm_backward_defaults(inputs_.layout)),
           inputs_, statistics_, kNone, normed_, kNone, inputs_, kNone, kNone);
    RUN_ON(machine_, embedding_backward, Flushing(Lookup()), inputs_, tokens_, table_.gradients);
  }

  Machine& machine_;
  uint32_t random_ = 1;
  const Parameter table_ = NewParameter(kBytes, kEmbedding);
  const Parameter first_ = NewParameter(kInputs, kHidden), bias_ = NewParameter(1, kHidden);
  const Parameter second_ = NewParameter(kHidden, kBytes);
  const Parameter* const parameters_[4] = {&table_, &first_, &bias_, &second_};
  const Tensor tokens_ = Matrix(kBatch, kContext, SOFTHALF_INT32);
  const Tensor targets_ = Matrix(kBatch, 1, SOFTHALF_INT32);
  const Tensor inputs_ = Matrix(kBatch, kInputs), normed_ = Matrix(kBatch, kInputs);
  const Tensor statistics_ = Matrix(kBatch, SOFTHALF_NORM_STATISTICS, SOFTHALF_FP32);
  const Tensor linear_ = Matrix(kBatch, kHidden), hidden_ = Matrix(kBatch, kHidden);
  const Tensor logits_ = Matrix(kBatch, kBytes);
  const Tensor row_losses_ = Matrix(kBatch, 1, SOFTHALF_FP32), loss_ = Matrix(1, 1, SOFTHALF_FP32);
};

uint64_t Train(const std::string& name, softhalf_gpu* gpu) {
  Machine machine(gpu);
  Model model(machine);
  std::printf("%-9s loss", name.c_str());
  for (uint64_t step = 1; step <= kSteps; ++step) {
    model.Step(step);
    if (step == 1 || step % kStepsPerReport == 0) std::printf(" %.4f", model.Loss());
    std::fflush(stdout);
  }
  const uint64_t digest = model.Digest();
  std::printf("  digest %016" PRIx64 "\n", digest);
  return digest;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::fputs("usage: softhalf-gpu-train [DEVICE]   such as opencl:0; the default is the first\n",
               stderr);
    return 2;
  }
  devices::Print();
  const std::vector<std::string> names = devices::Names();
  if (names.empty()) throw std::runtime_error("there is no device");
  const std::string name = argc == 2 ? argv[1] : names[0];
  const uint64_t on_device = Train(name, devices::Open(name).get());
  const bool agree = Train("cpu", nullptr) == on_device;
  std::puts(agree ? "the digests agree" : "THE DIGESTS DIFFER");
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "softhalf-gpu-train: %s\n", error.what());
  return 1;
}
