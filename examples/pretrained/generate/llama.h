// A Llama-family decoder with a KV cache. Weights are read where they lie, in their own type.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_LLAMA_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_LLAMA_H_

#include <algorithm>

#include "common.h"
#include "config.h"

// T is the type of the activations and the cache. The residual stream and the logits are fp32.
template <class T>
class Llama {
 public:
  // It has room for `capacity` tokens. The checkpoint must outlive it.
  Llama(const softhalf_context* context, const Config& config, const Checkpoint& file,
        size_t capacity)
      : context_(context), config_(config), file_(file), table_({capacity, config.head_width}) {
    const size_t width = config.width, hidden = config.hidden;
    const size_t queries = config.heads * config.head_width,
                 keys = config.kv_heads * config.head_width;
    embeddings_ = Weight(file, "model.embed_tokens.weight", {config.vocabulary, width});
    while (layers_.size() < config.layers) {
      const std::string name = "model.layers." + std::to_string(layers_.size()) + ".";
      layers_.push_back({Weight(file, name + "input_layernorm.weight", {width}),
                         Load(name + "self_attn.q_proj", queries, width),
                         Load(name + "self_attn.k_proj", keys, width),
                         Load(name + "self_attn.v_proj", keys, width),
                         Optional(name + "self_attn.q_norm.weight", config.head_width),
                         Optional(name + "self_attn.k_norm.weight", config.head_width),
                         Load(name + "self_attn.o_proj", width, queries),
                         Weight(file, name + "post_attention_layernorm.weight", {width}),
                         Load(name + "mlp.gate_proj", hidden, width),
                         Load(name + "mlp.up_proj", hidden, width),
                         Load(name + "mlp.down_proj", width, hidden),
                         OwnedTensor<T>({capacity, keys}), OwnedTensor<T>({capacity, keys})});
    }
    norm_ = Weight(file, "model.norm.weight", {width});
    head_ = Load(config.is_tied ? "model.embed_tokens" : "lm_head", config.vocabulary, width);
    Check(rotary_table(context, table_.matrix(), {10000, config.frequencies.data()}));
    stream_ = OwnedTensor<float>({kChunk, width});
    logits_ = OwnedTensor<float>({1, config.vocabulary});
    normed_ = OwnedTensor<T>({kChunk, width});
    for (auto* each : {&queries_, &attended_}) *each = OwnedTensor<T>({kChunk, queries});
    for (auto* each : {&gate_, &up_}) *each = OwnedTensor<T>({kChunk, hidden});
  }

  // Appends the tokens, and gives the logits of the next one.
  softhalf::View<const float> Forward(const std::vector<int32_t>& tokens) {
    Require(!tokens.empty() && tokens.size() <= table_.size(0) - length_, "the cache is full");
    for (size_t done = 0; done < tokens.size(); done += count_, length_ += count_) {
      count_ = std::min(kChunk, tokens.size() - done);
      Check(embedding(context_, embeddings_, &tokens[done], Rows(stream_)));
      for (const Layer& layer : layers_) {
        Attend(layer);
        FeedForward(layer);
      }
    }
    const auto last = normed_.slice(0, 0, 1);
    Normalise(stream_.slice(0, count_ - 1, 1), norm_, last);
    Apply(head_, last, logits_);
    return logits_.matrix();
  }

 private:
  using Input = softhalf::Input;
  using Output = softhalf::Output;
  using Matrix = softhalf::View<T>;

  // The tokens that pass through the layers together. It changes no bit.
  static constexpr size_t kChunk = 192;

  struct Linear {
    Input weights, bias;
  };

  struct Layer {
    Input attention_norm;
    Linear q, k, v;
    Input q_norm, k_norm;
    Linear out;
    Input feed_norm;
    Linear gate, up, down;
    OwnedTensor<T> keys, values;
  };

  Input Optional(const std::string& name, size_t size) const {
    return file_.find(name) != nullptr ? Weight(file_, name, {size}) : Input();
  }

  Linear Load(const std::string& name, size_t outputs, size_t inputs) const {
    const Input weights = Weight(file_, name + ".weight", {outputs, inputs});
    return {weights.transposed(), Optional(name + ".bias", outputs)};
  }

  // Those of the present chunk.
  template <class Element>
  softhalf::View<Element> Rows(const OwnedTensor<Element>& x, size_t first = 0) const {
    return x.slice(0, first, count_).matrix();
  }

  void Apply(const Linear& linear, const Input& x, const Output& y, float beta = 0) const {
    Check(gemm(context_, x, linear.weights, y, {linear.bias, 1, beta}));
  }

  void Normalise(const Input& x, const Input& weight, const Output& y) const {
    softhalf::NormOptions options = {weight};
    options.epsilon = config_.epsilon;
    Check(rms_norm(context_, x, y, options));
  }

  // Qwen 3 normalises each head first.
  void Rotate(const Matrix& x, const Input& norm) const {
    const Matrix heads(x.data(), x.rows() * x.cols() / config_.head_width, config_.head_width);
    if (norm.data != nullptr) Normalise(heads, norm, heads);
    Check(rotary(context_, x, table_, x, {{}, length_}));
  }

  void Attend(const Layer& layer) const {
    const Matrix x = Rows(normed_), q = Rows(queries_), y = Rows(attended_);
    Normalise(Rows(stream_), layer.attention_norm, x);
    Apply(layer.q, x, q);
    Apply(layer.k, x, Rows(layer.keys, length_));
    Apply(layer.v, x, Rows(layer.values, length_));
    Rotate(q, layer.q_norm);
    Rotate(Rows(layer.keys, length_), layer.k_norm);
    const auto cached = [&](const OwnedTensor<T>& cache) {
      return softhalf::Heads(cache.matrix(), config_.kv_heads).rows(0, length_ + count_);
    };
    Check(attention(context_, softhalf::Heads(q, config_.heads), cached(layer.keys),
                    cached(layer.values), softhalf::Heads(y, config_.heads), {SOFTHALF_CAUSAL}));
    Apply(layer.out, y, Rows(stream_), 1);
  }

  void FeedForward(const Layer& layer) const {
    const Matrix x = Rows(normed_), gate = Rows(gate_), up = Rows(up_);
    Normalise(Rows(stream_), layer.feed_norm, x);
    Apply(layer.gate, x, gate);
    Apply(layer.up, x, up);
    Check(gated_activation(context_, SOFTHALF_SILU, gate, up, gate));
    Apply(layer.down, gate, Rows(stream_), 1);
  }

  const softhalf_context* context_;
  const Config config_;
  const Checkpoint& file_;
  Input embeddings_, norm_;
  std::vector<Layer> layers_;
  Linear head_;
  OwnedTensor<float> table_, stream_, logits_;
  OwnedTensor<T> normed_, queries_, attended_, gate_, up_;
  size_t length_ = 0, count_ = 0;  // tokens in the cache, and in the present chunk
};

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_LLAMA_H_
