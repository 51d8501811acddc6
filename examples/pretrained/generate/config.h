// The architecture of a Llama, Mistral, Qwen 2 or Qwen 3 model.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_CONFIG_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_CONFIG_H_

#include <cstdint>
#include <string>
#include <vector>

struct Config {
  size_t vocabulary, width, hidden, layers;
  size_t heads, kv_heads, head_width;
  size_t context;  // the most tokens; a sliding window is not passed
  float epsilon;
  bool is_tied;                     // the embedding table is the output layer too
  std::vector<double> frequencies;  // of the rotary embedding
  std::vector<int32_t> end_tokens;
};

// From config.json, and generation_config.json if there is one. Refuses other models by name.
Config ReadConfig(const std::string& folder);

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_CONFIG_H_
