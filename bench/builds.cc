#include "builds.h"

#include <cstdio>

#include "peers/library.h"

namespace bench {
namespace {

// A change may cost a row this much of its speed.
constexpr double kLeastRatio = 0.97;

const Build own;
Build baseline;

}  // namespace

bool LoadBuilds(const std::string& baseline_path) {
  build = &own;
  if (baseline_path.empty()) return true;
  const Library library(baseline_path);
  if (!library) {
    std::fprintf(stderr, "softhalf-bench: cannot load %s\n", baseline_path.c_str());
    return false;
  }
#define BENCH_LOAD(name) baseline.name = library.Get<decltype(softhalf_##name)>("softhalf_" #name);
  BENCH_FOR_EACH_CALL(BENCH_LOAD)
  if (baseline.cap_level(softhalf_level()).code == SOFTHALF_OK) return true;
  std::fprintf(stderr, "softhalf-bench: the baseline lacks the level %s\n", softhalf_level());
  return false;
}

void FaceBaseline(Contest& contest) {
  if (baseline.gemm == own.gemm) return;
  contest.peers = contest.ours;
  contest.goals = {{{"baseline *"}, kLeastRatio}};
  // Both sides take the same detour, which a tiny call would notice.
  const auto in_turn = [](const Build* whose, Contender& contender) {
    contender.run = [whose, run = contender.run] {
      build = whose;
      run();
      build = &own;
    };
  };
  for (Contender& ours : contest.ours) in_turn(&own, ours);
  for (Contender& peer : contest.peers) {
    peer.name = "baseline " + peer.name;
    peer.check = nullptr;  // an optimizer's state has moved on since our turn
    in_turn(&baseline, peer);
  }
}

}  // namespace bench
