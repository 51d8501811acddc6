// softhalf-gpu-train: trains the example transformer and the example CNN in bf16, on a GPU and on
// the CPU with the same code, and compares the weights.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <optional>
#include <stdexcept>

#include "models.h"

namespace {

constexpr char kUsage[] = R"(usage: softhalf-gpu-train [DEVICE] [OPTION]...

  DEVICE                    such as opencl:0; the default is the first
  --model transformer|cnn   the default is both
  --steps N                 the default is 40
  --batch N                 of the transformer, up to 4096; the default is 8
)";

struct Request {
  std::string device;
  std::vector<std::string> models = {"transformer", "cnn"};
  size_t steps = 40, batch = 8;
};

bool ParseCount(std::string_view text, size_t most, size_t& count) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() && count >= 1 && count <= most;
}

bool ParseOption(std::string_view name, std::string_view value, Request& request) {
  if (name == "--steps") return ParseCount(value, UINT32_MAX, request.steps);
  if (name == "--batch") return ParseCount(value, 4096, request.batch);
  request.models = {std::string(value)};
  return name == "--model" && (value == "transformer" || value == "cnn");
}

std::optional<Request> Parse(int argc, char** argv) {
  Request request;
  for (int i = 1; i < argc; ++i) {
    if (argv[i][0] != '-' && request.device.empty()) {
      request.device = argv[i];
    } else if (i + 1 < argc && ParseOption(argv[i], argv[i + 1], request)) {
      ++i;
    } else {
      return std::nullopt;
    }
  }
  return request;
}

// Returns the digest. A null `gpu` is the CPU.
std::string Train(const Request& request, const std::string& model, softhalf_gpu* gpu) {
  Machine machine(gpu);
  const auto trainee = model == "cnn" ? NewCnn(machine) : NewTransformer(machine, request.batch);
  std::printf("%-12s %-9s loss", model.c_str(), gpu != nullptr ? request.device.c_str() : "cpu");
  for (size_t step = 1; step <= request.steps; ++step) {
    const float loss = trainee->Step(step);
    if (step == 1 || (request.steps - step) % std::max<size_t>(request.steps / 4, 1) == 0)
      std::printf(" %.4f", loss);
    std::fflush(stdout);
  }
  const size_t bytes_read = machine.bytes_read() / std::max<size_t>(request.steps, 1);
  std::string digest = trainee->Digest();
  std::printf("  %zu bytes read a step  digest %s\n", bytes_read, digest.c_str());
  return digest;
}

}  // namespace

int main(int argc, char** argv) try {
  std::optional<Request> request = Parse(argc, argv);
  if (!request.has_value()) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  if (request->device.empty()) {
    devices::Print();
    const std::vector<std::string> names = devices::Names();
    if (names.empty()) throw std::runtime_error("there is no device");
    request->device = names[0];
  }
  const devices::Handle gpu = devices::Open(request->device);
  std::puts(devices::Describe(gpu.get()).c_str());
  bool agree = true;
  for (const std::string& model : request->models) {
    const std::string on_device = Train(*request, model, gpu.get());
    agree &= Train(*request, model, nullptr) == on_device;
  }
  std::puts(agree ? "the digests agree" : "THE DIGESTS DIFFER");
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "softhalf-gpu-train: %s\n", error.what());
  return 1;
}
