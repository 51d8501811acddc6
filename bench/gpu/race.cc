#include "race.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace bench {
namespace {

constexpr double kSecondsPerTurn = 0.02;

double Quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace

Race::Timing Race::Start(const Contender& contender, double work) const {
  Seconds(contender, 1);  // which may compile
  return {contender, work / 1e9, static_cast<int>(kSecondsPerTurn / Seconds(contender, 1)) + 1, {}};
}

double Race::Seconds(const Contender& contender, int repeats) const {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) contender.enqueue();
  devices::Require(softhalf_gpu_finish(gpu_), gpu_);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Race::Run(const std::string& name) {
  for (int round = 0; round < kRounds; ++round) {
    for (std::vector<Timing>* side : {&ours_, &peers_}) {
      for (Timing& timing : *side)
        timing.rates.push_back(timing.work * timing.repeats /
                               Seconds(timing.contender, timing.repeats));
    }
  }
  const auto median = [](const Timing& timing) { return Quantile(timing.rates, 0.5); };
  const Timing& best =
      *std::max_element(peers_.begin(), peers_.end(),
                        [&](const Timing& x, const Timing& y) { return median(x) < median(y); });
  std::printf("%-22s", name.c_str());
  for (const Timing& timing : ours_) {
    std::vector<double> ratios = timing.rates;
    for (size_t i = 0; i < ratios.size(); ++i) ratios[i] /= best.rates[i];
    std::printf("  %s %.4g = %.2fx [%.2f %.2f]", timing.contender.name.c_str(), median(timing),
                Quantile(ratios, 0.5), Quantile(ratios, 0.25), Quantile(ratios, 0.75));
  }
  for (const Timing& timing : peers_)
    std::printf("  %s %.4g", timing.contender.name.c_str(), median(timing));
  std::puts("");
  std::fflush(stdout);
}

}  // namespace bench
