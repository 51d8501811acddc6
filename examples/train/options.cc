#include "options.h"

#include <cerrno>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <utility>

const char* const kUsage = R"(usage: softhalf-train [OPTION]... [TEXT_FILE]

Trains a small transformer on the bytes of TEXT_FILE, or on a built-in story.

  --dtype bf16|fp16|fp32    of weights, activations and gradients (bf16)
  --steps N                 train until this many steps are done (600)
  --threads N               (1)
  --seed N                  (1)
  --batch N                 sequences of 64 bytes in each step (8)
  --lr X                    learning rate (0.003)
  --update stochastic|kahan|master|nearest
                            how updates reach 16-bit weights (stochastic)
  --no-flush                keep tiny values: train without SOFTHALF_FLUSH_TINY
  --checkpoint FILE         save there as training goes; if it exists, resume with its options
  --level NAME              use no newer instructions than these, such as sse2
  --brief                   evaluate on one batch, and do not decode

The last line is a digest of the weights. It is the same on any machine, threads and level.
)";

namespace {

constexpr uint64_t kMostBatch = 1024;

bool IsRate(double value) { return value > 0 && value <= 1; }

bool UpdateSuitsDtype(const Recipe& recipe) {
  const bool has_extra =
      recipe.update == SOFTHALF_UPDATE_KAHAN || recipe.update == SOFTHALF_UPDATE_MASTER;
  return !has_extra || recipe.dtype != SOFTHALF_FP32;
}

uint64_t Number(const std::string& name, const std::string& text, uint64_t low, uint64_t high) {
  errno = 0;
  const uint64_t value = std::strtoull(text.c_str(), nullptr, 10);
  const bool is_digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  if (!is_digits || errno != 0 || value < low || value > high) {
    throw std::invalid_argument(name + " takes a whole number from " + std::to_string(low) +
                                " to " + std::to_string(high) + ", not '" + text + "'");
  }
  return value;
}

double Rate(const std::string& name, const std::string& text) {
  char* stop = nullptr;
  const double value = std::strtod(text.c_str(), &stop);
  if (*stop == '\0' && IsRate(value)) return value;
  throw std::invalid_argument(name + " takes a number above 0 and at most 1, not '" + text + "'");
}

int32_t Choice(const std::string& name, const std::string& text,
               std::initializer_list<std::pair<const char*, int32_t>> choices) {
  std::string known;
  for (const auto& [word, value] : choices) {
    if (text == word) return value;
    known += (known.empty() ? "" : ", ") + std::string(word);
  }
  throw std::invalid_argument(name + " takes one of " + known + ", not '" + text + "'");
}

std::string Level(const std::string& name, const std::string& text) {
  std::string known;
  for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i) {
    if (text == softhalf_level_name(i)) return text;
    known += (i == 0 ? "" : ", ") + std::string(softhalf_level_name(i));
  }
  throw std::invalid_argument(name + " takes one of " + known + ", not '" + text + "'");
}

// `value` fetches the option's value, so that an unknown option is reported before a missing value.
template <class Value>
void Set(Options& options, const std::string& name, const Value& value) {
  if (name == "--help" || name == "-h") {
    options.help = true;
  } else if (name == "--dtype") {
    options.recipe.dtype = Choice(
        name, value(), {{"bf16", SOFTHALF_BF16}, {"fp16", SOFTHALF_FP16}, {"fp32", SOFTHALF_FP32}});
  } else if (name == "--update") {
    options.recipe.update = Choice(name, value(),
                                   {{"stochastic", SOFTHALF_UPDATE_STOCHASTIC},
                                    {"kahan", SOFTHALF_UPDATE_KAHAN},
                                    {"master", SOFTHALF_UPDATE_MASTER},
                                    {"nearest", SOFTHALF_UPDATE_NEAREST}});
  } else if (name == "--steps") {
    options.steps = Number(name, value(), 0, kMostSteps);
  } else if (name == "--threads") {
    options.threads = Number(name, value(), 1, SOFTHALF_MAX_THREADS);
  } else if (name == "--seed") {
    options.recipe.seed = Number(name, value(), 0, UINT64_MAX);
  } else if (name == "--lr") {
    options.recipe.learning_rate = Rate(name, value());
  } else if (name == "--batch") {
    options.recipe.batch = Number(name, value(), 1, kMostBatch);
  } else if (name == "--level") {
    options.level = Level(name, value());
  } else if (name == "--checkpoint") {
    options.checkpoint = value();
    if (options.checkpoint->empty()) throw std::invalid_argument(name + " needs a file name");
  } else if (name == "--no-flush") {
    options.recipe.keeps_tiny = true;
  } else if (name == "--brief") {
    options.brief = true;
  } else {
    throw std::invalid_argument("unknown option " + name);
  }
}

}  // namespace

void Recipe::Transfer(Archive& archive) {
  archive(dtype);
  archive.Expect(dtype >= SOFTHALF_BF16 && dtype <= SOFTHALF_FP32, "dtype");
  uint16_t update_code = static_cast<uint16_t>(update), no_flush = keeps_tiny ? 1 : 0;
  archive(update_code);
  archive(no_flush);
  update = update_code;
  keeps_tiny = no_flush != 0;
  archive.Expect(update <= SOFTHALF_UPDATE_MASTER && no_flush <= 1 && UpdateSuitsDtype(*this),
                 "update");
  archive(seed);
  archive(batch);
  archive.Expect(batch >= 1 && batch <= kMostBatch, "batch");
  archive(learning_rate);
  archive.Expect(IsRate(learning_rate), "learning rate");
  archive(text_hash);
}

Options ParseOptions(int argc, char** argv, const std::optional<Recipe>& saved) {
  Options options;
  if (saved) options.recipe = *saved;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (word.size() < 2 || word[0] != '-') {
      if (options.text_file)
        throw std::invalid_argument("give one text file, not also '" + word + "'");
      options.text_file = word;
      continue;
    }
    const size_t equals = word.find('=');
    Set(options, word.substr(0, equals), [&]() -> std::string {
      if (equals != std::string::npos) return word.substr(equals + 1);
      if (++i == argc) throw std::invalid_argument(word + " needs a value");
      return argv[i];
    });
  }
  if (saved && (options.recipe.dtype != saved->dtype || options.recipe.update != saved->update)) {
    throw std::invalid_argument(
        "the checkpoint has another --dtype or --update; leave them out to resume it");
  }
  if (!UpdateSuitsDtype(options.recipe)) {
    throw std::invalid_argument("--update kahan and master are for bf16 and fp16");
  }
  return options;
}
