#include "comparison.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>

#include "builds.h"

namespace bench {
namespace {

constexpr double kSecondsPerTurn = 0.005;

struct Row {
  std::string name, unit;
  std::function<Contest()> prepare;
};

std::vector<Row>& Rows() {
  static std::vector<Row> rows;
  return rows;
}

// A goal for several rows: a geometric mean, or with a share, a spread.
struct Group {
  std::string prefix;
  double goal, share;
  // For each of our contenders, its ratio in each row.
  std::map<std::string, std::multimap<double, std::string>> ratios = {};
};

std::vector<Group>& Groups() {
  static std::vector<Group> groups;
  return groups;
}

void ReportGroup(const Group& group, const std::string& name,
                 const std::multimap<double, std::string>& ratios) {
  const auto count = static_cast<double>(ratios.size());
  double mean = 1;
  for (const auto& row : ratios) mean *= std::pow(row.first, 1 / count);
  std::printf("%s, %zu rows in %s: geometric mean %.2fx", group.prefix.c_str(), ratios.size(),
              name.c_str(), mean);
  if (group.share == 0) {
    std::printf(", %s %.2f\n", mean >= group.goal ? "meets" : "MISSES", group.goal);
    return;
  }
  const double share =
      static_cast<double>(std::distance(ratios.lower_bound(group.goal), ratios.end())) / count;
  std::printf("; %.2f of them reach %.2fx, %s %.2f. The worst:\n", share, group.goal,
              share >= group.share ? "meets" : "MISSES", group.share);
  auto row = ratios.begin();
  for (size_t i = 0; i < 10 && row != ratios.end(); ++i, ++row)
    std::printf("    %.2fx %s\n", row->first, row->second.c_str());
}

double Seconds(const Contender& contender, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) contender.run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[std::lround(share * static_cast<double>(values.size() - 1))];
}

class Timing {
 public:
  explicit Timing(const Contender& contender) : contender_(&contender) {
    // Twice, since a single short run is mostly the reading of the clock.
    for (int attempt = 0; attempt < 2 && (attempt == 0 || repeats_ > 1); ++attempt)
      repeats_ = static_cast<int>(kSecondsPerTurn * repeats_ / Seconds(contender, repeats_)) + 1;
  }

  void TakeTurn() {
    if (repeats_ > 2) contender_->run();  // work this short has its data in the cache
    rates_.push_back(contender_->work * repeats_ / Seconds(*contender_, repeats_) / 1e9);
  }

  const std::string& name() const { return contender_->name; }
  double Median() const { return Quantile(rates_, 0.5); }

  std::vector<double> RatiosTo(const Timing& other) const {
    std::vector<double> ratios = rates_;
    for (size_t i = 0; i < ratios.size(); ++i) ratios[i] /= other.rates_[i];
    return ratios;
  }

 private:
  const Contender* contender_;
  int repeats_ = 1;
  std::vector<double> rates_;  // one for each round
};

const Timing* FastestRival(const Timing& ours, const Goal& goal, const std::vector<Timing>& peers) {
  const Timing* fastest = nullptr;
  for (std::string part : goal.peers) {
    if (const size_t star = part.find('*'); star != std::string::npos)
      part.replace(star, 1, ours.name());
    for (const Timing& peer : peers) {
      if (peer.name().find(part) != std::string::npos &&
          (fastest == nullptr || peer.Median() > fastest->Median())) {
        fastest = &peer;
      }
    }
  }
  return fastest;
}

// Prints the row, and sets the counters that publish.py reads from the JSON output.
void Report(benchmark::State& state, const Row& row, const std::vector<Goal>& goals,
            const std::vector<Timing>& ours, const std::vector<Timing>& peers) {
  state.SetLabel(row.unit);
  std::printf("%s, %s:", row.name.c_str(), row.unit.c_str());
  for (const auto* side : {&ours, &peers}) {
    for (const Timing& timing : *side) {
      state.counters["rate/" + timing.name()] = timing.Median();
      std::printf("  %s %.3g", timing.name().c_str(), timing.Median());
    }
  }
  for (size_t index = 0; index < goals.size(); ++index) {
    const char* start = "\n   ";
    for (const Timing& timing : ours) {
      const Timing* rival = FastestRival(timing, goals[index], peers);
      if (rival == nullptr) continue;
      const std::vector<double> ratios = timing.RatiosTo(*rival);
      const std::string key =
          "/" + std::to_string(index) + "/" + timing.name() + "/" + rival->name();
      const double goal = timing.name() == "fp16" ? goals[index].fp16_ratio : goals[index].ratio;
      const double ratio = state.counters["ratio" + key] = Quantile(ratios, 0.5);
      const double low = state.counters["low" + key] = Quantile(ratios, 0.25);
      const double high = state.counters["high" + key] = Quantile(ratios, 0.75);
      std::printf("%s %s %.2fx [%.2f %.2f] %s", start, timing.name().c_str(), ratio, low, high,
                  rival->name().c_str());
      if (goal > 0) std::printf(", %s %.2f;", ratio >= goal ? "meets" : "MISSES", goal);
      start = "  ";
      for (Group& group : Groups()) {
        if (index == 0 && row.name.rfind(group.prefix, 0) == 0)
          group.ratios[timing.name()].emplace(ratio, row.name);
      }
    }
  }
  std::printf("\n");
  std::fflush(stdout);
}

bool Start(const Row& row, const std::vector<Contender>& side, std::vector<Timing>& timings) {
  for (const Contender& contender : side) {
    contender.run();
    if (contender.check && !contender.check()) {
      std::printf("%s: WRONG RESULT from %s\n", row.name.c_str(), contender.name.c_str());
      return false;
    }
    timings.emplace_back(contender);
  }
  return true;
}

bool Compare(benchmark::State& state, const Row& row) {
  Contest contest = row.prepare();
  FaceBaseline(contest);
  if (contest.goals.empty()) contest.goals.push_back({{""}, 0});
  std::vector<Timing> ours, peers;
  if (!Start(row, contest.ours, ours) || !Start(row, contest.peers, peers)) {
    state.SkipWithError("wrong result");
    return false;
  }
  while (state.KeepRunning()) {
    for (Timing& timing : ours) timing.TakeTurn();
    for (Timing& timing : peers) timing.TakeTurn();
  }
  Report(state, row, contest.goals, ours, peers);
  return true;
}

// The rows print themselves.
class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

}  // namespace

void AddRow(const std::string& name, const std::string& unit, std::function<Contest()> prepare) {
  Rows().push_back({name, unit, std::move(prepare)});
}

void AddGeometricMean(const std::string& prefix, double ratio) {
  Groups().push_back({prefix, ratio, 0});
}

void AddSpread(const std::string& prefix, double ratio, double share) {
  Groups().push_back({prefix, ratio, share});
}

bool RunRows(int rounds) {
  bool all_right = true;
  for (const Row& row : Rows()) {
    const auto run = [&](benchmark::State& state) { all_right &= Compare(state, row); };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
    benchmark::RegisterBenchmark(row.name.c_str(), run)->Iterations(rounds);
  }
  std::printf("Medians of %d interleaved rounds. Ratios have their quartiles in brackets.\n",
              rounds);
  SilentReporter reporter;
  const size_t rows = benchmark::RunSpecifiedBenchmarks(&reporter);
  for (const Group& group : Groups()) {
    for (const auto& [name, ratios] : group.ratios) ReportGroup(group, name, ratios);
  }
  return rows > 0 && all_right;
}

}  // namespace bench
