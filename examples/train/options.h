// The command line of softhalf-train.
#ifndef SOFTHALF_EXAMPLES_TRAIN_OPTIONS_H_
#define SOFTHALF_EXAMPLES_TRAIN_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "softhalf/softhalf.h"

struct Options {
  softhalf_dtype dtype = SOFTHALF_BF16;
  softhalf_update update = SOFTHALF_UPDATE_STOCHASTIC;
  uint64_t steps = 1000;
  uint64_t threads = 1;
  uint64_t seed = 1;
  double learning_rate = 2e-3;
  std::optional<std::string> level;
  std::optional<std::string> text_file;
  bool help = false;
};

extern const char* const kUsage;

// Throws std::invalid_argument, with a message for the user.
Options ParseOptions(int argc, char** argv);

#endif  // SOFTHALF_EXAMPLES_TRAIN_OPTIONS_H_
