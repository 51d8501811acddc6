// The command line, the clock and the digest of both programs.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_PROGRAM_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_PROGRAM_H_

#define CXXOPTS_NO_REGEX

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <cxxopts.hpp>

#include "common.h"

inline double Seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// FNV-1a over the logits, a float at a time.
class Digest {
 public:
  void Add(softhalf::View<const float> logits) {
    for (size_t i = 0; i < logits.cols(); ++i) {
      uint32_t bits = 0;
      std::memcpy(&bits, &logits(0, i), sizeof bits);
      hash_ = (hash_ ^ bits) * 0x100000001b3;
    }
  }
  void Print() const { std::printf("digest %016" PRIx64 "\n", hash_); }

 private:
  uint64_t hash_ = 0xcbf29ce484222325;
};

// Adds the options that both have, and calls run(arguments, context). Returns the exit status.
template <class Run>
int Main(cxxopts::Options& options, int argc, char** argv, const Run& run) {
  options.add_options()("threads", "threads to use", cxxopts::value<size_t>()->default_value("1"),
                        "N")("level", "the newest instruction level to use",
                             cxxopts::value<std::string>(), "NAME")("help", "print this");
  const cxxopts::ParseResult arguments = options.parse(argc, argv);
  if (arguments.count("help") != 0) return std::fputs(options.help().c_str(), stdout) < 0;
  for (const std::string& extra : arguments.unmatched())
    Require(false, "unexpected argument " + extra);
  if (arguments.count("level") != 0)
    Check(softhalf::Status(softhalf_cap_level(arguments["level"].as<std::string>().c_str())));
  const auto threads = arguments["threads"].as<size_t>();
  Require(threads > 0, "--threads must be at least 1");
  run(arguments, softhalf::Context(threads));
  Require(std::fflush(stdout) == 0 && std::ferror(stdout) == 0, "the output cannot be written");
  return 0;
}

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_PROGRAM_H_
