#include "builds.h"
#include "data.h"
#include "peers/pytorch.h"
#include "rows.h"

namespace bench {
namespace {

constexpr size_t kParameters = size_t{1} << 24;

// The first step moves a weight of 0 by the learning rate.
bool TookFirstStep(const Array& weights, const Array& gradients, size_t count) {
  for (size_t i = 0; i < count; i += 1009) {
    if (std::abs(gradients[i]) > 1e-3 &&
        !Near(weights[i], std::copysign(1e-3, -gradients[i]), 2e-5))
      return false;
  }
  return true;
}

Contender Step(softhalf_dtype dtype, size_t count, const Array& weights, const Array& gradients,
               float moment_spread) {
  const Array moment1 = Array::Random(SOFTHALF_BF16, count, moment_spread);
  const Array moment2 = Array::Random(SOFTHALF_BF16, count, moment_spread);
  for (size_t i = 0; i < count; ++i) static_cast<uint16_t*>(moment2.data())[i] &= 0x7FFF;
  const softhalf_optimizer_args args = softhalf_optimizer_defaults(SOFTHALF_ADAMW, dtype, count);
  const auto step = [=] {
    Require(build->optimizer_step(OneThread(), &args, weights.data(), gradients.data(),
                                  moment1.data(), moment2.data(), nullptr));
  };
  return {NameOf(dtype), step, nullptr, static_cast<double>(count)};
}

std::vector<Contender> Ordinary(size_t count) {
  std::vector<Contender> ours;
  for (const softhalf_dtype dtype : kHalves) {
    const Array weights(dtype, count), gradients = Array::Random(dtype, count);
    ours.push_back(Step(dtype, count, weights, gradients, 0));
    ours.back().check = [=] { return TookFirstStep(weights, gradients, count); };
  }
  return ours;
}

// No gradients, and moments that decay through their cut at 2^-100 while they are timed. Only
// weight decay then moves a weight, by less than an ulp.
std::vector<Contender> Decayed() {
  std::vector<Contender> ours;
  for (const softhalf_dtype dtype : kHalves) {
    const Array weights = Array::Random(dtype, kParameters), gradients(dtype, kParameters);
    ours.push_back(Step(dtype, kParameters, weights, gradients, 0x1p-97f));
    ours.back().check = [=, before = weights[5]] {
      return Near(weights[5], before, 0x1p-7 * std::abs(before));
    };
  }
  return ours;
}

}  // namespace

void AddOptimizerRows() {
  AddRow("adamw/16M", "parameters/ns", [] {
    Contest contest = {Ordinary(kParameters), {}, {{{"PyTorch fp32"}, 1.1}}};
    for (const softhalf_dtype dtype : {SOFTHALF_BF16, SOFTHALF_FP32}) {
      const Array weights(dtype, kParameters), gradients = Array::Random(dtype, kParameters);
      AddPyTorch(
          contest.peers, "adamw", {kParameters}, {weights, gradients},
          [=] { return TookFirstStep(weights, gradients, kParameters); }, kParameters);
    }
    return contest;
  });
  AddRow("growth/adamw/16M", "parameters/ns", [] {
    return Contest{Ordinary(kParameters),
                   AsPeers(Ordinary(kParameters / 10), "at a tenth"),
                   {{{"*"}, kSteady}}};
  });
  AddRow("data/adamw/decayed", "parameters/ns", [] {
    return Contest{
        Decayed(), AsPeers(Ordinary(kParameters), "on ordinary data"), {{{"*"}, kSteady}}};
  });
}

}  // namespace bench
