// Runs a model on fixed tokens, and writes the logits of the first sequence as raw floats.
//
// usage: logits MODEL OUTPUT [NAME=VALUE]...      See `options` for the names.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "llama-cpp.h"

namespace {

std::map<std::string, std::string> options = {
    {"device", "softhalf"},  // or none, for the host's own backend
    {"tokens", "64"},        // in each sequence
    {"chunks", "512"},       // the tokens for each call, such as 100,1,7; the last size repeats
    {"ubatch", "512"},       // the most tokens in one graph
    {"outputs", "all"},      // or last, for only the last token of each call
    {"threads", "1"},        // for prompts and for decoding
    {"flash", "-1"},         // 0, 1, or -1 to leave it to llama.cpp
    {"cache", "f16"},        // or bf16, f32 or q8_0
    {"sequences", "1"},      // the others have other tokens
    {"unified", "0"},        // whether they share one cache, where their tokens alternate
    {"shift", "0"},          // after the first call, this many of the oldest tokens are dropped
};

int Number(const std::string& name) { return std::stoi(options.at(name)); }

void Require(bool holds, const std::string& failure) {
  if (!holds) throw std::runtime_error(failure);
}

llama_model_ptr LoadModel(const char* path) {
  static ggml_backend_dev_t devices[2];
  if (options["device"] != "none") {
    devices[0] = ggml_backend_dev_by_name(options["device"].c_str());
    Require(devices[0] != nullptr, "there is no device " + options["device"]);
  }
  llama_model_params params = llama_model_default_params();
  params.devices = devices;
  llama_model_ptr model(llama_model_load_from_file(path, params));
  Require(model != nullptr, "the model did not load");
  return model;
}

llama_context_ptr NewContext(llama_model* model) {
  const std::map<std::string, ggml_type> types = {{"f16", GGML_TYPE_F16},
                                                  {"bf16", GGML_TYPE_BF16},
                                                  {"f32", GGML_TYPE_F32},
                                                  {"q8_0", GGML_TYPE_Q8_0}};
  llama_context_params params = llama_context_default_params();
  params.n_seq_max = Number("sequences");
  params.n_ctx = params.n_batch = std::max(Number("tokens"), 256) * params.n_seq_max;
  params.n_ubatch = Number("ubatch");
  params.n_threads = params.n_threads_batch = Number("threads");
  params.flash_attn_type = static_cast<llama_flash_attn_type>(Number("flash"));
  params.type_k = params.type_v = types.at(options["cache"]);
  params.kv_unified = Number("unified") != 0;
  llama_context_ptr context(llama_init_from_model(model, params));
  Require(context != nullptr, "there is no context");
  return context;
}

class Batch {
 public:
  // Tokens `begin` to `end` of each sequence in turn, at positions that are `dropped` lower.
  Batch(int begin, int end, int dropped, int vocabulary) {
    for (int index = begin; index < end; ++index) {
      for (int sequence = 0; sequence < Number("sequences"); ++sequence) {
        tokens_.push_back((index * index * 7 + index * 131 + sequence * 977 + 40) % vocabulary);
        positions_.push_back(index - dropped);
        sequences_.push_back(sequence);
        outputs_.push_back(sequence == 0 && (index == end - 1 || options["outputs"] == "all"));
      }
    }
    ones_.assign(tokens_.size(), 1);
    for (llama_seq_id& sequence : sequences_) lists_.push_back(&sequence);
  }

  llama_batch Get() {
    llama_batch batch = llama_batch_get_one(tokens_.data(), static_cast<int>(tokens_.size()));
    batch.pos = positions_.data();
    batch.n_seq_id = ones_.data();
    batch.seq_id = lists_.data();
    batch.logits = outputs_.data();
    return batch;
  }

 private:
  std::vector<int32_t> tokens_, positions_, sequences_, ones_;
  std::vector<llama_seq_id*> lists_;
  std::vector<int8_t> outputs_;
};

void Run(const char* model_path, const char* output_path) {
  ggml_backend_load_all();
  const llama_model_ptr model = LoadModel(model_path);
  const llama_context_ptr context = NewContext(model.get());
  const int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model.get()));
  if (llama_model_has_encoder(model.get()))
    Require(llama_encode(context.get(), Batch(0, 37, 0, vocabulary).Get()) == 0, "encoding failed");

  std::ofstream output(output_path, std::ios::binary);
  std::string chunks = options["chunks"];
  for (int begin = 0, dropped = 0; begin < Number("tokens");) {
    const int end = std::min(begin + std::stoi(chunks), Number("tokens"));
    chunks.erase(0, chunks.find(',') + 1);
    Batch storage(begin, end, dropped, vocabulary);
    const llama_batch batch = storage.Get();
    Require(llama_decode(context.get(), batch) == 0, "decoding failed");
    for (int i = 0; i < batch.n_tokens; ++i) {
      if (batch.logits[i] == 0) continue;
      output.write(reinterpret_cast<const char*>(llama_get_logits_ith(context.get(), i)),
                   static_cast<std::streamsize>(vocabulary * sizeof(float)));
    }
    if (begin == 0 && Number("shift") > 0) {
      dropped = Number("shift");
      llama_memory_seq_rm(llama_get_memory(context.get()), 0, 0, dropped);
      llama_memory_seq_add(llama_get_memory(context.get()), 0, dropped, -1, -dropped);
    }
    begin = end;
  }
  Require(output.flush().good(), "the logits were not written");
}

// Unlike getrusage's, this peak leaves out that of the parent, from before the exec.
void PrintPeakMemory() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.rfind("VmHWM:", 0) == 0) std::fprintf(stderr, "%s\n", line.c_str());
  }
}

}  // namespace

int main(int count, char** arguments) try {
  Require(count >= 3, "usage: logits MODEL OUTPUT [NAME=VALUE]...");
  for (int i = 3; i < count; ++i) {
    const std::string option = arguments[i], name = option.substr(0, option.find('='));
    Require(options.count(name) != 0 && name != option, "there is no option " + option);
    options[name] = option.substr(name.size() + 1);
  }
  Run(arguments[1], arguments[2]);
  PrintPeakMemory();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "logits: %s\n", error.what());
  return 1;
}
