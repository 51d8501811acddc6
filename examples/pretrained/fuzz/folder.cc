// libFuzzer target: the JSON files of a model's folder, and a prompt. They are refused with a
// message, or give the logits of a token. An input is one object that holds them all, as in
// seeds/folder. Mutants copy values within it, so its `spare` has settings of other families.
#include <unistd.h>

#include <filesystem>
#include <random>

#include "generate/json_file.h"
#include "generate/llama.h"
#include "generate/tokenizer.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t count, size_t capacity);

namespace {

// Holds the two shards of a model with one layer.
struct Folder {
  Folder() {
    std::filesystem::create_directory(path);
    const std::vector<softhalf::bf16> ones(64, softhalf::bf16(1));
    const softhalf::TensorView gain(ones.data(), {4}), square(ones.data(), {4, 4});
    const std::string layer = "model.layers.0.";
    Checkpoint norms, matrices;
    for (const std::string& name : {layer + "input_layer", layer + "post_attention_layer"})
      Check(norms.add(name + "norm.weight", gain));
    Check(norms.add("model.norm.weight", gain));
    for (const char* name : {"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate",
                             "mlp.up", "mlp.down"})
      Check(matrices.add(layer + name + "_proj.weight", square));
    Check(matrices.add("model.embed_tokens.weight", softhalf::TensorView(ones.data(), {16, 4})));
    Check(norms.save(path / "norms"));
    Check(matrices.save(path / "matrices"));
  }

  ~Folder() {
    std::filesystem::remove_all(path);
    std::fprintf(stderr, "%zu of %zu folders gave logits\n", answered, tried);
    if (tried > 1000 && answered < tried / 100) std::_Exit(1);  // it has tested little
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("softhalf-fuzz-" + std::to_string(getpid()));
  size_t tried = 0, answered = 0;
};

void ListValues(json& value, std::vector<json*>& values) {
  if (!value.is_structured()) return;
  for (json& each : value) {
    values.push_back(&each);
    ListValues(each, values);
  }
}

void Run(const std::string& folder, const std::string& prompt) {
  const Config config = ReadConfig(folder);
  const Tokenizer tokenizer(folder);
  const Tokens tokens = tokenizer.Encode(prompt);
  Checkpoint checkpoint;
  Check(checkpoint.open(folder));
  Llama<softhalf::fp16> model(nullptr, config, checkpoint, tokens.size());
  if (model.Forward(tokens).cols() != tokenizer.Texts(config.vocabulary).size()) std::abort();
}

}  // namespace

// Changes one value. Mutants stay JSON, since all others would end in its parser.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t count, size_t capacity,
                                          unsigned seed) {
  json whole = json::parse(bytes, bytes + count, nullptr, /*allow_exceptions=*/false);
  if (!whole.is_object() || whole.empty()) return count;
  std::vector<json*> values;
  ListValues(whole, values);
  std::minstd_rand random(seed);
  json& value = *values[random() % values.size()];
  const json other = *values[random() % values.size()];
  if (random() % 3 == 0) {
    value = other;
  } else if (value.is_structured() && !value.empty()) {
    const auto element = std::next(value.begin(), static_cast<long>(random() % value.size()));
    value.is_array() && random() % 2 == 0 ? value.insert(element, other) : value.erase(element);
  } else {
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const size_t length = text.size();
    text.resize(length + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), length, text.size()));
    value = !value.is_string() && json::accept(text) ? json::parse(text) : json(text);
  }
  const std::string text = whole.dump(-1, ' ', false, json::error_handler_t::replace);
  return text.size() <= capacity ? text.copy(reinterpret_cast<char*>(bytes), capacity) : count;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  static Folder folder;
  json whole = json::parse(bytes, bytes + count, nullptr, /*allow_exceptions=*/false);
  if (!whole.is_object() || !whole["prompt"].is_string()) return -1;
  for (const char* name : {"config.json", "generation_config.json", "tokenizer.json",
                           "model.safetensors.index.json"}) {
    std::filesystem::remove(folder.path / name);  // truncating would wait for the disk
    std::ofstream(folder.path / name) << whole[name];
  }
  ++folder.tried;
  try {
    Run(folder.path, whole["prompt"]);
    ++folder.answered;
  } catch (const std::runtime_error& refusal) {
    if (*refusal.what() == '\0') std::abort();
    return -1;  // keeps it out of the corpus, which would soon hold nothing else
  }
  return 0;
}
