// softhalf-generate: continues a text with a Llama-family model, as it comes from the hub.
#include "llama.h"
#include "program.h"
#include "tokenizer.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace {

struct Job {
  Config config;
  Tokens prompt;
  Words texts;  // of each token
  size_t tokens;
  softhalf::SampleOptions sampling;
  uint64_t seed;
};

// The tokenizer ends here, so that the cache can have its memory.
Job ReadJob(const std::string& folder, const cxxopts::ParseResult& arguments) {
  const Config config = ReadConfig(folder);
  const Tokenizer tokenizer(folder);
  return {config,
          tokenizer.Encode(arguments["prompt"].as<std::string>()),
          tokenizer.Texts(config.vocabulary),
          arguments["tokens"].as<size_t>(),
          {arguments["temperature"].as<float>(), arguments["top-k"].as<size_t>(),
           arguments["top-p"].as<float>()},
          arguments["seed"].as<uint64_t>()};
}

template <class T>
void Continue(const softhalf::Context& context, const Job& job, const Checkpoint& checkpoint) {
  Llama<T> model(context, job.config, checkpoint, job.prompt.size() + job.tokens - 1);
  const Tokens& ends = job.config.end_tokens;
  Digest digest;
  Tokens next = job.prompt;
  size_t steps = 0;
  double first = 0;
  const double start = Seconds();
  while (steps < job.tokens) {
    const softhalf::View<const float> logits = model.Forward(next);
    digest.Add(logits);
    next.resize(1);
    Check(sample(context, logits, {job.seed, steps, 0, 0}, next.data(), job.sampling));
    Require(next[0] >= 0,
            "the logits are NaN; if the model overflows fp16, try --activations bf16");
    if (++steps == 1) first = Seconds();
    if (std::count(ends.begin(), ends.end(), next[0]) != 0) break;
    const std::string& text = job.texts[next[0]];
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  const double decoding = Seconds() - first;
  std::puts("");
  std::fflush(stdout);
  std::fprintf(stderr, "prompt: %zu tokens, %.1f a second; decoding: %zu tokens, %.1f a second\n",
               job.prompt.size(), static_cast<double>(job.prompt.size()) / (first - start),
               steps - 1, steps > 1 ? static_cast<double>(steps - 1) / decoding : 0);
  digest.Print();
}

void Generate(const cxxopts::ParseResult& arguments, const softhalf::Context& context) {
  Require(arguments.count("model") != 0 && arguments.count("prompt") != 0,
          "give a model's folder and a --prompt; see --help");
  const auto folder = arguments["model"].as<std::string>();
  Job job = ReadJob(folder, arguments);
  if (arguments.count("tokenize") != 0) {
    for (const int32_t token : job.prompt) std::printf("%" PRId32 "\n", token);
    return;
  }
  Require(job.tokens > 0, "--tokens must be at least 1");
  Require(!job.prompt.empty(), "the prompt has no tokens");
  Require(job.prompt.size() <= job.config.context,
          "the prompt has " + std::to_string(job.prompt.size()) + " tokens, and the model takes " +
              std::to_string(job.config.context));
  job.tokens = std::min(job.tokens, job.config.context + 1 - job.prompt.size());

#ifdef __GLIBC__
  malloc_trim(0);  // or the tokenizer's pages would stay
#endif
  Checkpoint checkpoint;
  Check(checkpoint.open(folder));
  const auto type = arguments["activations"].as<std::string>();
  if (type == "fp16") return Continue<softhalf::fp16>(context, job, checkpoint);
  Require(type == "bf16", "--activations must be fp16 or bf16");
  Continue<softhalf::bf16>(context, job, checkpoint);
}

}  // namespace

int main(int argc, char** argv) try {
  using cxxopts::value;
  cxxopts::Options options("softhalf-generate",
                           "Continues a text with a Llama, Mistral or Qwen model.");
  auto add = options.add_options();
  add("model", "", value<std::string>());
  add("prompt", "the text to continue", value<std::string>(), "TEXT");
  add("tokens", "the most tokens to add", value<size_t>()->default_value("128"), "N");
  add("temperature", "0 takes the likeliest token", value<float>()->default_value("0"), "T");
  add("top-k", "sample among so many, or 0 for all", value<size_t>()->default_value("0"), "K");
  add("top-p", "and among this share of their probability", value<float>()->default_value("1"),
      "P");
  add("seed", "of the sampling", value<uint64_t>()->default_value("0"), "N");
  add("activations", "fp16, or bf16 if that overflows", value<std::string>()->default_value("fp16"),
      "TYPE");
  add("tokenize", "only print the prompt's token ids");
  options.positional_help("MODEL_DIR").parse_positional("model");
  return Main(options, argc, argv, Generate);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "softhalf-generate: %s\n", failure.what());
  return 1;
}
