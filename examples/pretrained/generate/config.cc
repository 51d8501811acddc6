#include "config.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "json_file.h"

namespace {

size_t Size(const json& object, const char* key, size_t otherwise = 0) {
  const auto size = Get(object, key, static_cast<double>(otherwise));
  Require(size >= 1 && size <= 1 << 24 && size == std::floor(size),
          std::string(key) + " must be a whole number from 1 to 2^24");
  return static_cast<size_t>(size);
}

// Before transformers 5, the base and the scaling had separate keys.
std::vector<double> Frequencies(const json& model, size_t head_width) {
  const json rope = Get(model, "rope_scaling", Get(model, "rope_parameters", json::object()));
  const auto type = Get(rope, "rope_type", Get<std::string>(rope, "type", "default"));
  Require(type == "default" || type == "linear" || type == "llama3",
          "the RoPE scaling " + type + " is not supported");
  Require(Get(rope, "partial_rotary_factor", Get(model, "partial_rotary_factor", 1.0)) == 1,
          "partial_rotary_factor is not supported");
  const double base = Get(rope, "rope_theta", Get(model, "rope_theta", 1e4));
  const double factor = type == "default" ? 1 : rope.at("factor").get<double>();
  std::vector<double> frequencies;
  for (size_t i = 0; i < head_width; i += 2) {
    // Rounding to fp32 hides the last bit, in which libms differ.
    const double plain = static_cast<float>(
        std::pow(base, -static_cast<double>(i) / static_cast<double>(head_width)));
    double kept = 0;  // Llama 3 scales only the waves that turn seldom in its first context
    if (type == "llama3") {
      constexpr double kTurn = 6.283185307179586;
      const double low = rope.at("low_freq_factor"), high = rope.at("high_freq_factor");
      const double turns =
          rope.at("original_max_position_embeddings").get<double>() * plain / kTurn;
      kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    }
    frequencies.push_back(kept * plain + (1 - kept) * plain / factor);
  }
  return frequencies;
}

void ReadEndTokens(const json& settings, Config& config) {
  if (!Has(settings, "eos_token_id")) return;
  config.end_tokens.clear();
  // It is one id, or a list.
  for (const json& id : settings["eos_token_id"]) config.end_tokens.push_back(TokenId(id));
}

}  // namespace

Config ReadConfig(const std::string& folder) {
  Config config = {};
  ReadJson(folder + "/config.json", [&](const json& model) {
    const auto type = Get<std::string>(model, "model_type", "without a model_type");
    Require(type == "llama" || type == "mistral" || type == "qwen2" || type == "qwen3",
            "the model " + type + " is not supported; llama, mistral, qwen2 and qwen3 are");
    const auto activation = Get<std::string>(model, "hidden_act", "silu");
    Require(activation == "silu", "the activation " + activation + " is not supported");
    Require(!Has(model, "quantization_config"), "quantised models are not supported");
    config.vocabulary = Size(model, "vocab_size");
    config.width = Size(model, "hidden_size");
    config.hidden = Size(model, "intermediate_size");
    config.layers = Size(model, "num_hidden_layers");
    config.heads = Size(model, "num_attention_heads");
    config.kv_heads = Size(model, "num_key_value_heads", config.heads);
    config.head_width = Size(model, "head_dim", config.width / config.heads);
    config.context = Size(model, "max_position_embeddings", 2048);
    if (Get(model, "use_sliding_window", type == "mistral"))
      config.context = std::min(config.context, Size(model, "sliding_window", config.context));
    config.epsilon = Get(model, "rms_norm_eps", 1e-6f);
    config.is_tied = Get(model, "tie_word_embeddings", false);
    config.frequencies = Frequencies(model, config.head_width);
    ReadEndTokens(model, config);
  });
  if (const std::string path = folder + "/generation_config.json"; std::filesystem::exists(path))
    ReadJson(path, [&](const json& settings) { ReadEndTokens(settings, config); });
  return config;
}
