// A large GEMM runs on the tile of the port that was written for release 0.1.0.
#include <vector>

#include "softhalf/softhalf.hpp"

namespace softhalf {
extern bool frozen_tile_has_run;
}

int main() {
  using namespace softhalf;
  constexpr size_t kSide = 64;
  const std::vector<bf16> ones(kSide * kSide, bf16(1));
  std::vector<float> product(ones.size());
  const View input(ones.data(), kSide, kSide);
  const bool ok = gemm(Context(1), input, input, View(product.data(), kSide, kSide)).ok();
  return ok && frozen_tile_has_run && product == std::vector<float>(ones.size(), kSide) ? 0 : 1;
}
