#include "device.h"

#include <charconv>
#include <chrono>
#include <cstdio>
#include <optional>

#include "devices.h"
#include "mirror.h"
#include "timings.h"
#include "verdict.h"

namespace check {
namespace {

constexpr char kUsage[] = R"(usage: softhalf-check [--no-timing]                  checks the CPU
       softhalf-check --devices                      lists the GPUs
       softhalf-check --device NAME [OPTION]...      checks one, such as opencl:0

  --no-timing
  --max-group-size N, --max-local-bytes N, --launch-work N, --build-options TEXT
                                                     as in softhalf_gpu_options
)";

constexpr size_t kTimedSide = 1024;

// Returns whether the range can make a difference.
bool RunCase(softhalf_gpu* gpu, const Case& one, Range range, Tally& tally) {
  std::vector<char> memory(size_t{1} << 20);
  Trial trial(nullptr, nullptr, memory.data(), memory.size(), range);
  Mirror mirror(gpu);
  mirror.Hold(memory.data(), memory.size(), &trial.used_bytes());
  one.run(trial);
  const char* fault = Fault(one, trial);
  if (fault != nullptr) std::printf("  FAILED %s%s: %s\n", one.name, SuffixOf(range), fault);
  ++(fault != nullptr ? tally.failed : tally.passed);
  return trial.drew_floats();
}

Tally RunCases(softhalf_gpu* gpu) {
  const bool flushes = softhalf_gpu_describe(gpu)->flushes_subnormals != 0;
  if (flushes) std::puts("  skipping the whole range: the device flushes subnormals");
  Tally tally = {};
  for (const Case* list : kCaseLists) {
    for (const Case* one = list; one->name != nullptr; ++one) {
      if (one->is_cpu_only || !RunCase(gpu, *one, Range::kOrdinary, tally)) continue;
      if (flushes) {
        ++tally.skipped;
      } else {
        RunCase(gpu, *one, Range::kWhole, tally);
      }
    }
  }
  return tally;
}

void PrintDeviceTimings(softhalf_gpu* gpu) {
  std::vector<char> memory(TimingBytes(kTimedSide));
  Trial trial(nullptr, nullptr, memory.data(), memory.size());
  Mirror mirror(gpu);
  mirror.Hold(memory.data(), memory.size(), &trial.used_bytes());
  const Stopwatch stopwatch = {
      &mirror, [](void* state) {
        static_cast<Mirror*>(state)->Wait();
        return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
            .count();
      }};
  mirror.StopCopying();
  PrintTimings(trial, kTimedSide, "the device", stopwatch);
}

struct Request {
  std::string device;
  softhalf_gpu_options options = softhalf_gpu_options_defaults();
  bool is_timed = true;
};

template <class Number>
bool ParseNumber(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

bool ParseOption(std::string_view name, const char* value, Request& request) {
  if (name == "--max-group-size") return ParseNumber(value, request.options.max_group_size);
  if (name == "--max-local-bytes") return ParseNumber(value, request.options.max_local_bytes);
  if (name == "--launch-work") return ParseNumber(value, request.options.launch_work);
  if (name == "--build-options") request.options.build_options = value;
  if (name == "--device") request.device = value;
  return name == "--build-options" || name == "--device";
}

std::optional<Request> Parse(int argc, char** argv) {
  Request request;
  for (int i = 1; i < argc; ++i) {
    const std::string_view name = argv[i];
    if (name == "--no-timing") {
      request.is_timed = false;
      continue;
    }
    if (i + 1 == argc || !ParseOption(name, argv[i + 1], request)) return std::nullopt;
    ++i;
  }
  return request.device.empty() ? std::nullopt : std::optional(request);
}

}  // namespace

int CheckDevice(int argc, char** argv) try {
  if (argc == 2 && strcmp(argv[1], "--devices") == 0) {
    devices::Print();
    return 0;
  }
  const std::optional<Request> request = Parse(argc, argv);
  if (!request.has_value()) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const devices::Handle gpu = devices::Open(request->device, &request->options);
  std::printf("softhalf %s on %s\n", softhalf_version(), devices::Describe(gpu.get()).c_str());
  std::fflush(stdout);
  const Tally tally = RunCases(gpu.get());
  if (request->is_timed) PrintDeviceTimings(gpu.get());
  return tally.Report();
} catch (const std::exception& error) {
  std::fprintf(stderr, "softhalf-check: %s\n", error.what());
  return 1;
}

}  // namespace check
