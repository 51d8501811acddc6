#include <benchmark/benchmark.h>
#include <malloc.h>

#include "builds.h"
#include "data.h"
#include "machine.h"
#include "peers/library.h"
#include "peers/pytorch.h"
#include "rows.h"

namespace {

int Usage() {
  std::fprintf(stderr,
               "usage: softhalf-bench [--peers=PREFIX]... [--level=NAME] [--rounds=N]\n"
               "                      [--baseline=LIBSOFTHALF.so] [--seed=N]\n"
               "                      [--benchmark_filter=REGEX] [--benchmark_out=FILE.json]\n");
  return 2;
}

// Peers read these as they load. Those that allocate in each call get their pages back from the
// heap, and not afresh from the system.
void GivePeersTheirBestSetUp() {
  for (const char* name : {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"})
    setenv(name, "1", 1);
#ifdef M_MMAP_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
}

// So that a CPU with AVX-512 can stand in for one without.
void HoldPeersToAvx2() {
  setenv("OPENBLAS_CORETYPE", "Haswell", 1);
  setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);
  setenv("MKL_ENABLE_INSTRUCTIONS", "AVX2", 1);
  setenv("ATEN_CPU_CAPABILITY", "avx2", 1);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  int rounds = 15;
  uint64_t seed = 1;
  std::string baseline;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string option = argument.substr(0, argument.find('=') + 1);
    const char* const value = argv[i] + option.size();
    if (option == "--peers=") {
      bench::PeerPrefixes().emplace_back(value);
    } else if (option == "--level=") {
      bench::Require(softhalf_cap_level(value));
      if (argument == "--level=avx2") HoldPeersToAvx2();
    } else if (option == "--baseline=") {
      baseline = value;
    } else if (option == "--seed=") {
      seed = std::strtoull(value, nullptr, 10);
    } else if (option == "--rounds=") {
      rounds = std::atoi(value);
    } else {
      return Usage();
    }
  }
  if (rounds < 1) return Usage();
  if (!bench::LoadBuilds(baseline)) return 1;
  GivePeersTheirBestSetUp();
  const char* const level = softhalf_level();
  bench::Announce("CPU", bench::CpuName());
  bench::Announce("softhalf", std::string(softhalf_version()) + ", port " + softhalf_port() +
                                  ", level " + (level != nullptr ? level : "none"));
  bench::Announce("seed", std::to_string(seed));
  benchmark::AddCustomContext("level", level != nullptr ? level : "none");
  bench::FindPyTorch();
  bench::AddGemmRows();
  bench::AddAttentionRows();
  bench::AddSoftmaxRows();
  bench::AddOptimizerRows();
  bench::AddStreamingRows();
  if (baseline.empty()) {  // their calls do not go through builds.h
    bench::AddConvolutionRows();
    bench::AddTensorRows();
    bench::AddShapeRows();
    bench::AddSweepRows(seed);
  }
  const bool grow_slowly = bench::WorkspacesGrowSlowly();
  return bench::RunRows(rounds) && grow_slowly ? 0 : 1;
}
