// The transformer of examples/train, with the same first weights and batches. A step uploads its
// batch, and downloads the loss and the gradients' sum of squares.
#include "../train/batch.h"
#include "models.h"

namespace {

constexpr char kText[] =
#include "sample.inc"
    ;

constexpr uint64_t kSeed = 1;
constexpr double kLearningRate = 3e-3, kMaxNorm = 1;

// Keeps tiny probabilities from becoming fp32 subnormals, which some GPUs flush.
template <class Args>
Args Flushing(Args args) {
  args.flags |= SOFTHALF_FLUSH_TINY;
  return args;
}

class Transformer final : public Trainee {
 public:
  Transformer(Machine& machine, size_t batch_size) : machine_(machine), batch_size_(batch_size) {
    Model<softhalf::bf16> model(Random(kSeed), 0);
    for (const Parameter<softhalf::bf16>* parameter : model.parameters()) {
      const auto zeros = [&] {
        return machine.Zeros(
            softhalf_matrix(SOFTHALF_BF16, parameter->weights.rows, parameter->weights.cols));
      };
      slots_.push_back({zeros(), zeros(), zeros(), zeros()});
      machine.Write(slots_.back().weights, parameter->weights.values);
    }
    machine.Write(rotary_table_, model.rotary_table.values);
  }

  float Step(uint64_t step) override {
    Random random(kSeed ^ (step << 32));
    const Batch batch(RandomPieces(kText, batch_size_, random));
    machine_.Write(tokens_, batch.tokens);
    machine_.Write(targets_, batch.targets);
    Forward();
    Backward();
    Update(step);
    return machine_.Read<float>(loss_)[0];
  }

  // FNV-1a, over the bytes.
  std::string Digest() const override {
    uint64_t digest = 0xCBF29CE484222325;
    for (const Slot& slot : slots_) {
      for (const unsigned bits : machine_.Read<uint16_t>(slot.weights))
        digest = (((digest ^ (bits & 0xFF)) * 0x100000001B3) ^ (bits >> 8)) * 0x100000001B3;
    }
    return Hex(digest, 16);
  }

 private:
  struct Slot {
    Tensor weights, gradients, moment1, moment2;
  };
  // Where each is among the slots: first those of the model, and then those of each layer.
  enum { kEmbedding, kFinalNorm, kHead, kFirstLayer };
  enum { kAttentionNorm, kQkv, kAttentionOut, kMlpNorm, kGateAndUp, kDown, kLayerSlots };

  struct Norm {
    Tensor input, output, statistics;
  };
  struct Activations {
    Norm attention_norm, mlp_norm;
    Tensor qkv, attended, statistics, gate_and_up, hidden;
  };

  // With a row for each token.
  Tensor Rows(size_t cols, softhalf_dtype dtype = SOFTHALF_BF16) {
    return machine_.Zeros(softhalf_matrix(dtype, batch_size_ * kLength, cols));
  }
  Norm NewNorm() {
    return {Rows(kWidth, SOFTHALF_FP32), Rows(kWidth),
            Rows(SOFTHALF_NORM_STATISTICS, SOFTHALF_FP32)};
  }
  std::vector<Activations> NewLayers() {
    std::vector<Activations> layers;
    while (layers.size() < kLayers) {
      layers.push_back({NewNorm(), NewNorm(), Rows(3 * kWidth), Rows(kWidth),
                        Rows(2 * kHeads, SOFTHALF_FP32), Rows(2 * kHidden), Rows(kHidden)});
    }
    return layers;
  }

  // Leaves the gradient of the logits in their place.
  void Forward() {
    const Tensor& stream = layers_[0].attention_norm.input;
    RUN_ON(machine_, embedding, Lookup(stream), slots_[kEmbedding].weights, tokens_, stream);
    for (size_t i = 0; i < kLayers; ++i) {
      const Slot* own = &slots_[kFirstLayer + i * kLayerSlots];
      const Activations& x = layers_[i];
      const Norm& next = i + 1 < kLayers ? layers_[i + 1].attention_norm : final_norm_;

      Normalize(x.attention_norm, own[kAttentionNorm]);
      Multiply(x.attention_norm.output, own[kQkv].weights.transposed(), x.qkv);
      RUN_ON(machine_, rotary, Rotation(), x.qkv, rotary_table_, kNone, x.qkv);
      RUN_ON(machine_, attention, Attending(), x.qkv, Keys(x.qkv), Values(x.qkv), kNone, kNone,
             x.attended, x.statistics);
      Multiply(x.attended, own[kAttentionOut].weights.transposed(), x.mlp_norm.input,
               x.attention_norm.input);

      Normalize(x.mlp_norm, own[kMlpNorm]);
      Multiply(x.mlp_norm.output, own[kGateAndUp].weights.transposed(), x.gate_and_up);
      const Tensor gate = x.gate_and_up.columns(0, kHidden),
                   up = x.gate_and_up.columns(kHidden, kHidden);
      softhalf_activation_args swiglu =
          softhalf_activation_defaults(SOFTHALF_SILU, x.hidden.layout);
      swiglu.x = swiglu.up = gate.layout;
      RUN_ON(machine_, activation, Flushing(swiglu), gate, up, x.hidden);
      Multiply(x.hidden, own[kDown].weights.transposed(), next.input, x.mlp_norm.input);
    }
    Normalize(final_norm_, slots_[kFinalNorm]);
    Multiply(final_norm_.output, slots_[kHead].weights.transposed(), logits_);
    RUN_ON(machine_, cross_entropy, Flushing(softhalf_cross_entropy_defaults(logits_.layout)),
           logits_, targets_, row_losses_, loss_, logits_);
  }

  void Backward() {
    ProjectBack(final_norm_.output, slots_[kHead], logits_, d_narrow_);
    NormalizeBack(final_norm_, slots_[kFinalNorm], kNone);
    for (size_t i = kLayers; i-- > 0;) {
      const Slot* own = &slots_[kFirstLayer + i * kLayerSlots];
      const Activations& x = layers_[i];

      ProjectBack(x.hidden, own[kDown], d_stream_, d_hidden_);
      const Tensor gate = x.gate_and_up.columns(0, kHidden),
                   up = x.gate_and_up.columns(kHidden, kHidden);
      softhalf_activation_backward_args swiglu =
          softhalf_activation_backward_defaults(SOFTHALF_SILU, d_hidden_.layout);
      swiglu.x = swiglu.up = swiglu.dx = swiglu.dup = gate.layout;
      RUN_ON(machine_, activation_backward, Flushing(swiglu), gate, up, d_hidden_, gate, up);
      ProjectBack(x.mlp_norm.output, own[kGateAndUp], x.gate_and_up, d_narrow_);
      NormalizeBack(x.mlp_norm, own[kMlpNorm], d_stream_);

      ProjectBack(x.attended, own[kAttentionOut], d_stream_, d_narrow_);
      const softhalf_attention_args forward = Attending();
      RUN_ON(machine_, attention_backward, softhalf_attention_backward_defaults(&forward), x.qkv,
             Keys(x.qkv), Values(x.qkv), kNone, kNone, x.attended, x.statistics, d_narrow_, d_qkv_,
             Keys(d_qkv_), Values(d_qkv_), kNone);
      RUN_ON(machine_, rotary_backward, Rotation(), d_qkv_, rotary_table_, kNone, d_qkv_);
      ProjectBack(x.attention_norm.output, own[kQkv], d_qkv_, d_narrow_);
      NormalizeBack(x.attention_norm, own[kAttentionNorm], d_stream_);
    }
    RUN_ON(machine_, embedding_backward, Lookup(d_stream_), d_stream_, tokens_,
           slots_[kEmbedding].gradients);
  }

  // AdamW, after clipping by the norm of all gradients.
  void Update(uint64_t step) {
    machine_.Write(squares_, std::vector<double>{0});
    for (const Slot& slot : slots_) machine_.AddSquares(slot.gradients, squares_);
    softhalf_optimizer_args adamw = softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, 0);
    devices::Require(softhalf_gradient_scale(machine_.Read<double>(squares_)[0], 1, kMaxNorm,
                                             &adamw.gradient_scale));
    adamw.learning_rate = kLearningRate;
    adamw.seed = kSeed;
    adamw.step = step;
    for (const Slot& slot : slots_) {
      adamw.count = slot.weights.count();
      RUN_ON(machine_, optimizer_step, Flushing(adamw), slot.weights, slot.gradients, slot.moment1,
             slot.moment2, kNone);
      ++adamw.tensor;
    }
  }

  void Multiply(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& residual = kNone) {
    softhalf_gemm_args gemm = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
    gemm.bias = residual.layout;
    RUN_ON(machine_, gemm, Flushing(gemm), a, b, residual, c);
  }

  void ProjectBack(const Tensor& x, const Slot& linear, const Tensor& dy, const Tensor& dx) {
    Multiply(dy.transposed(), x, linear.gradients);
    Multiply(dy, linear.weights, dx);
  }

  void Normalize(const Norm& norm, const Slot& scale) {
    softhalf_norm_args args = softhalf_norm_defaults(norm.input.layout);
    args.y = norm.output.layout;
    args.weight = scale.weights.layout;
    RUN_ON(machine_, rms_norm, Flushing(args), norm.input, kNone, scale.weights, kNone, kNone,
           norm.output, norm.statistics);
  }

  // From d_narrow_ to d_stream_, adding what comes along the residual stream.
  void NormalizeBack(const Norm& norm, const Slot& scale, const Tensor& from_residual) {
    softhalf_norm_backward_args args = softhalf_norm_backward_defaults(d_stream_.layout);
    args.x = norm.input.layout;
    args.dsum = from_residual.layout;
    args.weight = args.dweight = scale.weights.layout;
    RUN_ON(machine_, rms_norm_backward, Flushing(args), norm.input, norm.statistics, scale.weights,
           d_narrow_, from_residual, d_stream_, scale.gradients, kNone);
  }

  softhalf_embedding_args Lookup(const Tensor& rows) const {
    return Flushing(softhalf_embedding_defaults(slots_[kEmbedding].weights.layout, rows.layout));
  }

  // Of the queries and the keys.
  softhalf_rotary_args Rotation() const {
    softhalf_layout sequences = softhalf_matrices(SOFTHALF_BF16, batch_size_, kLength, 3 * kWidth);
    sequences.cols = 2 * kWidth;
    softhalf_rotary_args args = softhalf_rotary_defaults(sequences, rotary_table_.layout);
    args.y = sequences;
    return Flushing(args);
  }

  softhalf_attention_args Attending() const {
    const auto heads = [&](size_t pitch) {
      return softhalf_heads_side_by_side(SOFTHALF_BF16, batch_size_, kHeads, kLength,
                                         kWidth / kHeads, pitch);
    };
    const softhalf_heads fused = heads(3 * kWidth);
    softhalf_attention_args args = softhalf_attention_defaults(fused, fused, fused, heads(kWidth));
    args.flags = SOFTHALF_CAUSAL;
    return Flushing(args);
  }

  static Tensor Keys(const Tensor& qkv) { return qkv.columns(kWidth, kWidth); }
  static Tensor Values(const Tensor& qkv) { return qkv.columns(2 * kWidth, kWidth); }

  Machine& machine_;
  size_t batch_size_;
  std::vector<Slot> slots_;
  const Tensor rotary_table_ =
      machine_.Zeros(softhalf_matrix(SOFTHALF_FP32, kLength, kWidth / kHeads));
  const Tensor tokens_ = Rows(1, SOFTHALF_INT32), targets_ = Rows(1, SOFTHALF_INT32);
  const std::vector<Activations> layers_ = NewLayers();
  const Norm final_norm_ = NewNorm();
  const Tensor logits_ = Rows(kVocabulary), row_losses_ = Rows(1, SOFTHALF_FP32);
  const Tensor loss_ = machine_.Zeros(softhalf_matrix(SOFTHALF_FP32, 1, 1));
  const Tensor squares_ = machine_.Zeros(softhalf_matrix(SOFTHALF_FP64, 1, 1));
  const Tensor d_stream_ = Rows(kWidth), d_narrow_ = Rows(kWidth);
  const Tensor d_qkv_ = Rows(3 * kWidth), d_hidden_ = Rows(kHidden);
};

}  // namespace

std::unique_ptr<Trainee> NewTransformer(Machine& machine, size_t batch_size) {
  return std::make_unique<Transformer>(machine, batch_size);
}
