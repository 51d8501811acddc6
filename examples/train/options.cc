#include "options.h"

#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <utility>

const char* const kUsage = R"(usage: softhalf-train [OPTION]... [TEXT_FILE]

Trains a character-level model on the bytes of TEXT_FILE, or on a built-in story.

  --dtype bf16|fp16|fp32    of weights, activations and gradients (bf16)
  --steps N                 optimizer steps (1000)
  --threads N               (1)
  --seed N                  (1)
  --lr X                    learning rate (0.002)
  --update stochastic|kahan|master|nearest
                            how updates reach 16-bit weights (stochastic)
  --level NAME              use no newer instructions than these, such as sse2

The last line is a digest of the weights. It is the same on any machine, threads and level.
)";

namespace {

uint64_t Number(const std::string& name, const std::string& text, uint64_t low, uint64_t high) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value < low || value > high) {
    throw std::invalid_argument(name + " takes a whole number from " + std::to_string(low) +
                                " to " + std::to_string(high) + ", not '" + text + "'");
  }
  return value;
}

double Rate(const std::string& name, const std::string& text) {
  char* stop = nullptr;
  const double value = std::strtod(text.c_str(), &stop);
  if (*stop == '\0' && value > 0 && value <= 1) return value;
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

// `value` fetches the option's value, so that an unknown option is reported before a missing value.
template <class Value>
void Set(Options& options, const std::string& name, const Value& value) {
  if (name == "--help" || name == "-h") {
    options.help = true;
  } else if (name == "--dtype") {
    options.dtype = Choice(
        name, value(), {{"bf16", SOFTHALF_BF16}, {"fp16", SOFTHALF_FP16}, {"fp32", SOFTHALF_FP32}});
  } else if (name == "--update") {
    options.update = Choice(name, value(),
                            {{"stochastic", SOFTHALF_UPDATE_STOCHASTIC},
                             {"kahan", SOFTHALF_UPDATE_KAHAN},
                             {"master", SOFTHALF_UPDATE_MASTER},
                             {"nearest", SOFTHALF_UPDATE_NEAREST}});
  } else if (name == "--steps") {
    options.steps = Number(name, value(), 0, 1000000000);
  } else if (name == "--threads") {
    options.threads = Number(name, value(), 1, 1024);
  } else if (name == "--seed") {
    options.seed = Number(name, value(), 0, UINT64_MAX);
  } else if (name == "--lr") {
    options.learning_rate = Rate(name, value());
  } else if (name == "--level") {
    options.level = value();
  } else {
    throw std::invalid_argument("unknown option " + name);
  }
}

}  // namespace

Options ParseOptions(int argc, char** argv) {
  Options options;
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
  const bool has_extra =
      options.update == SOFTHALF_UPDATE_KAHAN || options.update == SOFTHALF_UPDATE_MASTER;
  if (options.dtype == SOFTHALF_FP32 && has_extra) {
    throw std::invalid_argument("--update kahan and master are for bf16 and fp16");
  }
  return options;
}
