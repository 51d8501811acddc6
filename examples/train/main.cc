// softhalf-train: trains a small transformer on the bytes of a text, through softhalf's public API.
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "checkpoint.h"
#include "decoding.h"
#include "file.h"
#include "options.h"
#include "state.h"
#include "text.h"

namespace {

template <class T>
class Trainer {
 public:
  Trainer(const Options& options, std::string_view text) : options_(options), text_(text) {}

  void Resume(Archive& archive) {
    state_.Resume(archive);
    saved_step_ = state_.steps_done;
  }

  void Run(const char* dtype_name) {
    size_t count = 0;
    for (const Parameter<T>* parameter : model_.parameters())
      count += parameter->weights.values.size();
    std::printf("%zu %s parameters, %zu bytes of text, %s/%s, threads: %zu\n", count, dtype_name,
                text_.size(), softhalf_port(), softhalf_level(), context_.threads());
    if (state_.steps_done > 0) std::printf("resuming after step %" PRIu64 "\n", state_.steps_done);
    // So that a bad path shows at once.
    if (options_.checkpoint && state_.steps_done < options_.steps)
      PrepareToReplace(*options_.checkpoint);
    best_loss_ = Evaluate();
    if (!saved_step_) SaveUnlessDiverged();
    std::printf("initial loss %.6f\n", best_loss_);
    Train();
    std::printf("final loss %.6f\n", Evaluate());
    if (!options_.brief) {
      ReportMismatch();
      const std::string prompt(text_.substr(0, kLength / 2));
      const std::string sample =
          Generate(context_, model_, prompt, 300, Random(options_.recipe.seed));
      std::printf("\n%s\n\n", Printable(sample).c_str());
    }
    Archive weights;
    for (Parameter<T>* parameter : model_.parameters()) weights(parameter->weights.values);
    std::printf("digest %016" PRIx64 "\n", Hash(weights.bytes()));
    if (options_.checkpoint && saved_step_ != state_.steps_done) {
      throw std::runtime_error("the run has diverged, so '" + *options_.checkpoint +
                               "' still holds step " + std::to_string(saved_step_.value_or(0)) +
                               "; try a lower --lr");
    }
  }

 private:
  void Train() {
    const auto start = std::chrono::steady_clock::now();
    const uint64_t report_interval = std::clamp<uint64_t>(options_.steps / 10, 1, 500);
    for (double characters = 0; state_.steps_done < options_.steps;) {
      // A batch depends on the seed and the step alone, so resuming needs no generator state.
      Random random(options_.recipe.seed ^ (++state_.steps_done << 32));
      const Batch batch(RandomPieces(text_, batch_size_, random));
      const float loss = pass_.Loss(batch, state_.optimizer.loss_scale());
      pass_.Backward(batch);
      state_.optimizer.Step();

      characters += static_cast<double>(batch.tokens.size());
      if (state_.steps_done % report_interval != 0 && state_.steps_done != options_.steps) continue;
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      std::printf("step %6" PRIu64 "/%" PRIu64 "  loss %.4f  %.0f characters/s\n",
                  state_.steps_done, options_.steps, loss, characters / elapsed.count());
      std::fflush(stdout);
      SaveUnlessDiverged();
    }
  }

  // On the same pieces of the text each time.
  double Evaluate() {
    const int batches = options_.brief ? 1 : 8;
    Random random;
    double sum = 0;
    for (int i = 0; i < batches; ++i)
      sum += pass_.Loss(Batch(RandomPieces(text_, batch_size_, random)));
    return sum / batches;
  }

  void ReportMismatch() {
    std::printf("largest difference in log-probability between training and decoding:");
    Random random;
    for (const size_t size : {1, 3, 16}) {
      std::vector<std::string_view> texts = RandomPieces(text_, size, random);
      for (size_t i = 0; i < size; ++i) texts[i].remove_prefix((5 + 17 * i) % kLength);
      std::printf("%s %g at batch %zu", size > 1 ? "," : "", Mismatch(context_, model_, texts),
                  size);
    }
    std::printf("\n");
  }

  bool HasFiniteWeights() {
    uint64_t non_finite = 0;
    for (const Parameter<T>* parameter : model_.parameters()) {
      const std::vector<T>& weights = parameter->weights.values;
      Check(softhalf_count_non_finite(context_, softhalf::dtype_of<T>(), weights.size(),
                                      weights.data(), &non_finite));
    }
    return non_finite == 0;
  }

  // A run has diverged while its loss is NaN, or both twice its best and 1 above it. It goes on,
  // since it may recover.
  void SaveUnlessDiverged() {
    if (!options_.checkpoint) return;
    const double loss = Evaluate();
    if (!(loss <= best_loss_ + std::max(best_loss_, 1.0)) || !HasFiniteWeights()) {
      std::fprintf(stderr, "softhalf-train: not saving: the loss has gone from %.4f to %.4f\n",
                   best_loss_, loss);
      return;
    }
    Archive archive;
    options_.recipe.Transfer(archive);
    state_.Transfer(archive);
    ReplaceFile(*options_.checkpoint, archive.File());
    saved_step_ = state_.steps_done;
    best_loss_ = std::min(best_loss_, loss);
  }

  Options options_;
  std::string_view text_;
  size_t batch_size_ = static_cast<size_t>(options_.recipe.batch);
  softhalf::Context context_{static_cast<size_t>(options_.threads)};
  Model<T> model_{Random(options_.recipe.seed), options_.recipe.flags()};
  Pass<T> pass_{context_, model_, batch_size_};
  State<T> state_{context_, model_.parameters(), options_.recipe};
  std::optional<uint64_t> saved_step_;  // what the checkpoint holds
  double best_loss_ = 0;                // of the first state, and of those saved since
};

void Run(int argc, char** argv) {
  Options options = ParseOptions(argc, argv, {});
  if (options.help) return static_cast<void>(std::fputs(kUsage, stdout));
  std::optional<Archive> saved =
      options.checkpoint ? Archive::Load(*options.checkpoint) : std::nullopt;
  if (saved) {
    Recipe recipe;
    recipe.Transfer(*saved);
    options = ParseOptions(argc, argv, recipe);
  }
  if (options.level) Check(softhalf_cap_level(options.level->c_str()));

  const std::string text = options.text_file ? ReadFile(*options.text_file) : SampleText();
  if (text.size() <= kLength) {
    throw std::runtime_error("'" + options.text_file.value_or("") + "' is too short: it has " +
                             std::to_string(text.size()) + " bytes, and training needs at least " +
                             std::to_string(kLength + 1));
  }
  if (saved && Hash(text) != options.recipe.text_hash) {
    if (!options.text_file) {
      throw std::invalid_argument("'" + options.checkpoint.value_or("") +
                                  "' was not trained on the built-in story; name its text file");
    }
    std::fprintf(stderr, "softhalf-train: note: the checkpoint was trained on another text\n");
  }
  options.recipe.text_hash = Hash(text);
  WithDtype(options.recipe.dtype, [&](auto zero, const char* dtype_name) {
    Trainer<decltype(zero)> trainer(options, text);
    if (saved) trainer.Resume(*saved);
    trainer.Run(dtype_name);
  });
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "softhalf-train: %s\nTry softhalf-train --help.\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "softhalf-train: %s\n", error.what());
    return 1;
  }
}
