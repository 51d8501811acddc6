// A benchmark row: softhalf and its peers do the same work in turns, so that noise hits all alike.
#ifndef SOFTHALF_BENCH_COMPARISON_H_
#define SOFTHALF_BENCH_COMPARISON_H_

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct Contender {
  std::string name;
  std::function<void()> run;
  // Whether the result of `run` is right. Called before the timing, after one run.
  std::function<bool()> check;
  // In the row's unit, times 10^9, for one run.
  double work;
};

// Each of ours is to reach `ratio` times the fastest peer whose name holds one of `peers`. A "*"
// there stands for our contender's own name.
struct Goal {
  std::vector<std::string> peers;
  double ratio;  // 0 if the comparison is only for information
  double fp16_ratio = ratio;
};

struct Contest {
  std::vector<Contender> ours;
  std::vector<Contender> peers;
  std::vector<Goal> goals = {};  // without any, ratios are against the fastest peer
};

// `prepare` runs only if the row is selected. Its contenders own their data.
void AddRow(const std::string& name, const std::string& unit, std::function<Contest()> prepare);

// The rows whose names start so are together to reach this ratio for their first goal.
void AddGeometricMean(const std::string& prefix, double ratio);

// Of the rows whose names start so, this share is to reach the ratio. The worst are printed again.
void AddSpread(const std::string& prefix, double ratio, double share);

// Runs the selected rows, and returns false if a result was wrong.
bool RunRows(int rounds = 15);

}  // namespace bench

#endif  // SOFTHALF_BENCH_COMPARISON_H_
