// Times softhalf beside a peer on one device. They take turns, so noise hits all alike.
#ifndef SOFTHALF_BENCH_GPU_RACE_H_
#define SOFTHALF_BENCH_GPU_RACE_H_

#include "peer.h"

namespace bench {

constexpr int kRounds = 9;

class Race {
 public:
  explicit Race(softhalf_gpu* gpu) : gpu_(gpu) {}

  // `work` is that of one call, in the unit whose billions a second are to be printed.
  void AddOurs(const Contender& contender, double work) { ours_.push_back(Start(contender, work)); }
  void AddPeer(const Contender& contender, double work) {
    peers_.push_back(Start(contender, work));
  }

  // Prints a line: each median, and our ratios to the fastest peer, with their quartiles.
  void Run(const std::string& name);

 private:
  struct Timing {
    Contender contender;
    double work;
    int repeats;
    std::vector<double> rates;  // one for each round
  };

  Timing Start(const Contender& contender, double work) const;
  double Seconds(const Contender& contender, int repeats) const;

  softhalf_gpu* gpu_;
  std::vector<Timing> ours_, peers_;
};

// Each runs those of its rows that have `filter` in their name, and returns how many.
int RaceProducts(const Peer& peer, const std::string& filter);
int RaceStreams(const Peer& peer, const std::string& filter);

}  // namespace bench

#endif  // SOFTHALF_BENCH_GPU_RACE_H_
