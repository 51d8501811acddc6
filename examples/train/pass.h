// The forward and backward passes, and the activations between them.
//
// Training runs Forward on all places at once, and decoding runs it on one place after another. The
// keys and values that earlier calls leave in `qkv` are the KV cache.
#ifndef SOFTHALF_EXAMPLES_TRAIN_PASS_H_
#define SOFTHALF_EXAMPLES_TRAIN_PASS_H_

#include "batch.h"

template <class T>
class Pass {
 public:
  Pass(const softhalf_context* context, Model<T>& model, size_t batch_size)
      : context_(context), model_(model), flags_(model.flags), rows_(batch_size * kLength) {}

  // Returns the logits of the span. All places before it must have been through Forward.
  softhalf::View<T> Forward(const Batch& batch, Span span) {
    softhalf::EmbeddingOptions lookup = {kPadding, flags_};
    Check(softhalf::embedding(context_, model_.embedding.weights, span(batch.tokens).data(),
                              span(layers_[0].attention_norm.input), lookup));
    for (size_t i = 0; i < kLayers; ++i) {
      Layer<T>& weights = model_.layers[i];
      Activations& x = layers_[i];
      Norm& next = i + 1 < kLayers ? layers_[i + 1].attention_norm : final_norm_;

      Normalize(x.attention_norm, weights.attention_norm, span);
      Project(span(x.attention_norm.output), weights.qkv, span(x.qkv));
      Rotate(softhalf::rotary, batch, x.qkv, span);
      const Span so_far = {0, span.first + span.count};
      Check(softhalf::attention(context_, Heads(x.qkv, kQueries, span), Heads(x.qkv, kKeys, so_far),
                                Heads(x.qkv, kValues, so_far), Heads(x.attended, 0, span),
                                Attending(batch, x, so_far)));
      Project(span(x.attended), weights.attention_out, span(x.mlp_norm.input),
              span(x.attention_norm.input));

      Normalize(x.mlp_norm, weights.mlp_norm, span);
      Project(span(x.mlp_norm.output), weights.gate_and_up, span(x.gate_and_up));
      Check(softhalf::gated_activation(context_, SOFTHALF_SILU, span(x.gate_and_up, 0, kHidden),
                                       span(x.gate_and_up, kHidden, kHidden), span(x.hidden),
                                       flags_));
      Project(span(x.hidden), weights.down, span(next.input), span(x.mlp_norm.input));
    }
    Normalize(final_norm_, model_.final_norm, span);
    Project(span(final_norm_.output), model_.head, span(logits_));
    return span(logits_);
  }

  // The mean loss. Replaces the logits with their gradient, times `loss_scale`.
  float Loss(const Batch& batch, float loss_scale = 1) {
    Forward(batch, kWhole);
    const softhalf::CrossEntropyOptions options = {logits_, loss_scale, kPadding,
                                                   SOFTHALF_REDUCE_MEAN, flags_};
    std::vector<float> row_losses(rows_);
    float loss = 0;
    Check(softhalf::cross_entropy(context_, logits_, batch.targets.data(), row_losses.data(), &loss,
                                  options));
    return loss;
  }

  // Follows Loss, and writes the gradients of all parameters. It is Forward, read upward.
  void Backward(const Batch& batch) {
    ProjectBack(final_norm_.output, model_.head, logits_, d_narrow_);
    NormalizeBack(final_norm_, model_.final_norm, {});
    for (size_t i = kLayers; i-- > 0;) {
      Layer<T>& weights = model_.layers[i];
      Activations& x = layers_[i];

      ProjectBack(x.hidden, weights.down, d_stream_, d_hidden_);
      const auto gate = kWhole(x.gate_and_up, 0, kHidden),
                 up = kWhole(x.gate_and_up, kHidden, kHidden);
      Check(softhalf::gated_activation_backward(context_, SOFTHALF_SILU, gate, up,
                                                kWhole(d_hidden_), gate, up, flags_));
      ProjectBack(x.mlp_norm.output, weights.gate_and_up, x.gate_and_up, d_narrow_);
      NormalizeBack(x.mlp_norm, weights.mlp_norm, d_stream_);

      ProjectBack(x.attended, weights.attention_out, d_stream_, d_narrow_);
      Check(softhalf::attention_backward(
          context_, Heads(x.qkv, kQueries), Heads(x.qkv, kKeys), Heads(x.qkv, kValues),
          Heads(x.attended), Heads(d_narrow_),
          {Heads(d_qkv_, kQueries), Heads(d_qkv_, kKeys), Heads(d_qkv_, kValues)},
          Attending(batch, x, kWhole)));
      Rotate(softhalf::rotary_backward, batch, d_qkv_, kWhole);
      ProjectBack(x.attention_norm.output, weights.qkv, d_qkv_, d_narrow_);
      NormalizeBack(x.attention_norm, weights.attention_norm, d_stream_);
    }
    Check(softhalf::embedding_backward(context_, d_stream_, batch.tokens.data(),
                                       model_.embedding.gradients, {kPadding, flags_}));
  }

 private:
  // Where each starts among the columns of `qkv`.
  static constexpr size_t kQueries = 0, kKeys = kWidth, kValues = 2 * kWidth;

  struct Norm {
    explicit Norm(size_t rows)
        : input(rows, kWidth), output(rows, kWidth), statistics(rows * SOFTHALF_NORM_STATISTICS) {}

    Matrix<float> input;  // the residual stream is fp32, since in deep models it outgrows fp16
    Matrix<T> output;
    std::vector<float> statistics;
  };

  struct Activations {
    explicit Activations(size_t rows)
        : attention_norm(rows),
          mlp_norm(rows),
          qkv(rows, 3 * kWidth),
          attended(rows, kWidth),
          gate_and_up(rows, 2 * kHidden),
          hidden(rows, kHidden),
          statistics(rows * kHeads * 2) {}

    Norm attention_norm, mlp_norm;
    Matrix<T> qkv, attended, gate_and_up, hidden;
    std::vector<float> statistics;  // of attention
  };

  // y = x * weights' + residual.
  void Project(const softhalf::Input& x, Parameter<T>& linear, const softhalf::Output& y,
               const softhalf::Input& residual = {}) {
    Check(softhalf::gemm(context_, x, linear.weights.transposed(), y, {residual, 1, 0, flags_}));
  }

  void ProjectBack(Matrix<T>& x, Parameter<T>& linear, Matrix<T>& dy, Matrix<T>& dx) {
    const softhalf::GemmOptions options = {{}, 1, 0, flags_};
    Check(softhalf::gemm(context_, dy.transposed(), x, linear.gradients, options));
    Check(softhalf::gemm(context_, dy, linear.weights, dx, options));
  }

  void Normalize(Norm& norm, Parameter<T>& scale, Span span) {
    softhalf::NormOptions options = {scale.weights};
    options.statistics = norm.statistics.data();
    options.flags = flags_;
    Check(softhalf::rms_norm(context_, span(norm.input), span(norm.output), options));
  }

  // From d_narrow_ to d_stream_, adding what comes along the residual stream.
  void NormalizeBack(Norm& norm, Parameter<T>& scale, const softhalf::Input& from_residual) {
    Check(softhalf::rms_norm_backward(context_, norm.input, norm.statistics.data(), d_narrow_,
                                      d_stream_,
                                      {scale.weights, from_residual, scale.gradients, {}, flags_}));
  }

  // Queries and keys, in place.
  void Rotate(decltype(softhalf::rotary)* rotate, const Batch& batch, Matrix<T>& qkv, Span span) {
    const std::vector<int32_t> positions = span(batch.positions);
    softhalf::RotaryOptions options = {positions.data()};
    options.flags = flags_;
    Check(rotate(context_, span(qkv, 0, kValues), model_.rotary_table, span(qkv, 0, kValues),
                 options));
  }

  static softhalf::Heads<T> Heads(Matrix<T>& x, size_t col = 0, Span span = kWhole) {
    return {span(x, col, kWidth), kHeads};
  }

  softhalf::AttentionOptions Attending(const Batch& batch, Activations& x, Span keys) const {
    const softhalf::View<const uint8_t> visible(batch.visible.data(), batch.size, 1, kLength);
    return {SOFTHALF_CAUSAL | flags_, x.statistics.data(),
            softhalf::Heads<const uint8_t>(visible.block(0, 0, 1, keys.count), 1)};
  }

  const softhalf_context* context_;
  Model<T>& model_;
  softhalf_flags flags_;
  size_t rows_;
  std::vector<Activations> layers_{kLayers, Activations(rows_)};
  Norm final_norm_{rows_};
  Matrix<T> logits_{rows_, kVocabulary};
  // Gradients, reused by every layer. d_narrow_ is that of whichever kWidth-wide activation is
  // next.
  Matrix<T> d_stream_{rows_, kWidth}, d_narrow_{rows_, kWidth};
  Matrix<T> d_qkv_{rows_, 3 * kWidth}, d_hidden_{rows_, kHidden};
};

#endif  // SOFTHALF_EXAMPLES_TRAIN_PASS_H_
