// The command line of softhalf-train.
#ifndef SOFTHALF_EXAMPLES_TRAIN_OPTIONS_H_
#define SOFTHALF_EXAMPLES_TRAIN_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "checkpoint.h"
#include "softhalf/softhalf.h"

constexpr uint64_t kMostSteps = 1000000000;

// What decides the weights after each step. A checkpoint keeps it.
struct Recipe {
  void Transfer(Archive& archive);
  // For every call. Training drives some probabilities and gradients towards 0, and many CPUs are
  // slow on subnormals.
  softhalf_flags flags() const { return keeps_tiny ? 0 : softhalf_flags{SOFTHALF_FLUSH_TINY}; }

  softhalf_dtype dtype = SOFTHALF_BF16;
  softhalf_update update = SOFTHALF_UPDATE_STOCHASTIC;
  bool keeps_tiny = false;
  uint64_t seed = 1;
  uint64_t batch = 8;
  double learning_rate = 3e-3;
  uint64_t text_hash = 0;
};

struct Options {
  Recipe recipe;
  uint64_t steps = 600;
  uint64_t threads = 1;
  std::optional<std::string> level, checkpoint, text_file;
  bool brief = false;
  bool help = false;
};

extern const char* const kUsage;

// A `saved` recipe takes the place of the defaults. Throws std::invalid_argument, with a message
// for the user.
Options ParseOptions(int argc, char** argv, const std::optional<Recipe>& saved);

#endif  // SOFTHALF_EXAMPLES_TRAIN_OPTIONS_H_
