// softhalf-bench-opencl and softhalf-bench-cuda.
#include <charconv>
#include <cstdio>
#include <stdexcept>

#include "race.h"

namespace bench {
namespace {

void Run(size_t device, const std::string& filter) {
  const Peer peer = OpenPeer(device);
  std::printf(
      "%s\nGFLOP/s for products and GB/s for the rest, medians of %d interleaved rounds. Ratios "
      "are to "
      "the fastest peer, with quartiles.\n",
      devices::Describe(peer.gpu.get()).c_str(), kRounds);
  const int products = RaceProducts(peer, filter);
  if (products + RaceStreams(peer, filter) == 0)
    throw std::runtime_error("no row has '" + filter + "' in its name");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  size_t device = 0;
  const std::string_view number = argc > 1 ? argv[1] : "0";
  const auto [end, error] = std::from_chars(number.begin(), number.end(), device);
  if (argc > 3 || error != std::errc() || end != number.end()) {
    std::fprintf(stderr, "usage: %s [DEVICE_NUMBER [PART_OF_A_ROW_NAME]]\n", argv[0]);
    return 2;
  }
  bench::Run(device, argc > 2 ? argv[2] : "");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
