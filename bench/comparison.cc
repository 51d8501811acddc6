#include "comparison.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

namespace bench {
namespace {

constexpr int kRounds = 15;
constexpr double kSecondsPerTurn = 0.004;

bool all_results_right = true;

double Seconds(const Contender& contender, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) contender.run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[std::lround(share * static_cast<double>(values.size() - 1))];
}

struct Timing {
  const Contender* contender;
  int repeats;
  std::vector<double> rates;  // one for each round

  double Median() const { return Quantile(rates, 0.5); }
};

// Sets counters for the JSON output, and returns the same as text.
std::string Report(benchmark::State& state, const Timing& timing, const Timing* peer) {
  const std::string& name = timing.contender->name;
  char text[128];
  state.counters[name] = timing.Median();
  std::snprintf(text, sizeof text, "  %s %.3g", name.c_str(), timing.Median());
  if (peer == nullptr) return text;
  std::vector<double> ratios = timing.rates;
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] /= peer->rates[i];
  const double ratio = state.counters[name + " ratio"] = Quantile(ratios, 0.5);
  const double low = state.counters[name + " low"] = Quantile(ratios, 0.25);
  const double high = state.counters[name + " high"] = Quantile(ratios, 0.75);
  std::snprintf(text, sizeof text, "  %s %.3g = %.2fx [%.2f %.2f]", name.c_str(), timing.Median(),
                ratio, low, high);
  return text;
}

void Compare(benchmark::State& state, const std::string& unit, const Contest& contest) {
  std::vector<Timing> timings;
  for (const auto* side : {&contest.ours, &contest.peers}) {
    for (const Contender& contender : *side) {
      contender.run();
      if (!contender.check()) {
        all_results_right = false;
        return state.SkipWithError(("wrong result from " + contender.name).c_str());
      }
      timings.push_back(
          {&contender, static_cast<int>(kSecondsPerTurn / Seconds(contender, 1)) + 1, {}});
    }
  }
  while (state.KeepRunning()) {
    for (Timing& timing : timings) {
      const double work = timing.contender->work * timing.repeats;
      timing.rates.push_back(work / Seconds(*timing.contender, timing.repeats) / 1e9);
    }
  }
  const auto peers = timings.begin() + static_cast<std::ptrdiff_t>(contest.ours.size());
  const auto fastest = std::max_element(peers, timings.end(), [](const Timing& a, const Timing& b) {
    return a.Median() < b.Median();
  });
  std::string label = unit;
  for (auto timing = timings.begin(); timing != timings.end(); ++timing) {
    label +=
        Report(state, *timing, timing < peers && fastest != timings.end() ? &*fastest : nullptr);
  }
  state.SetLabel(label);
}

class LineReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      std::printf("%-34s %s\n", run.run_name.function_name.c_str(),
                  run.report_label.empty() ? "WRONG RESULT" : run.report_label.c_str());
      std::fflush(stdout);
    }
  }
};

}  // namespace

void AddRow(const std::string& name, const std::string& unit, std::function<Contest()> prepare) {
  const auto run = [unit, prepare = std::move(prepare)](benchmark::State& state) {
    Compare(state, unit, prepare());
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(kRounds);
}

bool RunRows() {
  std::printf("Medians of %d interleaved rounds. Ratios are to the fastest peer, with quartiles.\n",
              kRounds);
  LineReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  return all_results_right;
}

}  // namespace bench
