// softhalf-train: trains a character-level model through softhalf's public API.
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "model.h"
#include "optimizer.h"
#include "options.h"
#include "text.h"

namespace {

std::vector<std::string_view> RandomBatch(std::string_view text, Random& random) {
  std::vector<std::string_view> batch(kBatch);
  for (std::string_view& window : batch) {
    window = text.substr(static_cast<size_t>(random() % (text.size() - kWindow)), kWindow + 1);
  }
  return batch;
}

// On the same pieces of the text each time.
template <class T>
double Evaluate(Model<T>& model, std::string_view text) {
  constexpr int kBatches = 8;
  Random random;
  double sum = 0;
  for (int i = 0; i < kBatches; ++i) sum += model.Loss(RandomBatch(text, random), 1);
  return sum / kBatches;
}

template <class T>
std::string Generate(Model<T>& model, std::string text, Random& random) {
  Matrix<float> odds(1, kVocabulary);
  while (text.size() < 300) {
    Matrix<T>& logits = model.Forward({std::string_view(text).substr(text.size() - kWindow)});
    Check(softhalf::softmax(nullptr, logits.view().block(0, 0, 1, kVocabulary), odds,
                            {{}, 1.25f, kFlush}));
    size_t byte = 0;
    for (float left = Uniform(random) - odds.values[0]; left >= 0 && byte + 1 < kVocabulary;)
      left -= odds.values[++byte];
    text += static_cast<char>(byte);
  }
  return text;
}

// FNV-1a over the weights as fp32 words, so that byte order does not matter.
template <class T>
uint64_t Digest(const std::vector<Parameter<T>*>& parameters) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const Parameter<T>* parameter : parameters) {
    for (const T weight : parameter->weights.values) {
      const auto value = static_cast<float>(weight);
      uint32_t bits = 0;
      memcpy(&bits, &value, sizeof bits);
      for (int shift = 0; shift < 32; shift += 8)
        hash = (hash ^ ((bits >> shift) & 0xFF)) * 0x100000001B3;
    }
  }
  return hash;
}

template <class T>
void Train(const Options& options, const char* dtype_name, const std::string& text) {
  const softhalf::Context context(static_cast<size_t>(options.threads));
  Random random(options.seed);
  Model<T> model(context, random);
  Optimizer<T> optimizer(context, model.parameters(), options);
  const double initial_loss = Evaluate(model, text);

  size_t count = 0;
  for (const Parameter<T>* parameter : model.parameters())
    count += parameter->weights.values.size();
  std::printf("%zu %s parameters, %zu bytes of text, %s/%s, threads: %zu\n", count, dtype_name,
              text.size(), softhalf_port(), softhalf_level(), context.threads());
  std::printf("initial loss %.6f\n", initial_loss);

  const auto start = std::chrono::steady_clock::now();
  const uint64_t report_interval = std::clamp<uint64_t>(options.steps / 10, 1, 500);
  for (uint64_t step = 1; step <= options.steps; ++step) {
    const float loss = model.Loss(RandomBatch(text, random), optimizer.loss_scale());
    model.Backward();
    optimizer.Step();
    if (step % report_interval != 0) continue;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("step %6" PRIu64 "/%" PRIu64 "  loss %.4f  %.0f characters/s\n", step,
                options.steps, loss, static_cast<double>(step * kBatch) / elapsed.count());
    std::fflush(stdout);
  }

  std::printf("final loss %.6f\n", Evaluate(model, text));
  std::printf("\n%s\n\n", Printable(Generate(model, text.substr(0, kWindow), random)).c_str());
  std::printf("digest %016" PRIx64 "\n", Digest(model.parameters()));
}

void Run(const Options& options) {
  if (options.level && softhalf_cap_level(options.level->c_str()).code != SOFTHALF_OK) {
    std::string known;
    for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i)
      known += std::string(" ") + softhalf_level_name(i);
    throw std::invalid_argument("--level takes one of" + known + ", not '" + *options.level + "'");
  }
  const std::string text = options.text_file ? ReadFile(*options.text_file) : SampleText();
  if (text.size() <= kWindow) {
    throw std::runtime_error("'" + options.text_file.value_or("") + "' is too short: it has " +
                             std::to_string(text.size()) + " bytes, and training needs at least " +
                             std::to_string(kWindow + 1));
  }
  if (options.dtype == SOFTHALF_BF16) return Train<softhalf::bf16>(options, "bf16", text);
  if (options.dtype == SOFTHALF_FP16) return Train<softhalf::fp16>(options, "fp16", text);
  Train<float>(options, "fp32", text);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Options options = ParseOptions(argc, argv);
    if (options.help) {
      std::fputs(kUsage, stdout);
    } else {
      Run(options);
    }
    return 0;
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "softhalf-train: %s\nTry softhalf-train --help.\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "softhalf-train: %s\n", error.what());
    return 1;
  }
}
