#include <benchmark/benchmark.h>

#include "comparison.h"
#include "data.h"
#include "peers.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::string level_option = "--level=";
  if (argc == 2 && std::string(argv[1]).rfind(level_option, 0) == 0) {
    bench::Require(softhalf_cap_level(argv[1] + level_option.size()));
  } else if (argc != 1) {
    std::fprintf(stderr,
                 "usage: softhalf-bench [--level=NAME] [--benchmark_filter=REGEX] "
                 "[--benchmark_out=FILE.json]\n");
    return 2;
  }
  const char* level = softhalf_level();
  std::printf("softhalf %s, port %s, level %s\n", softhalf_version(), softhalf_port(),
              level != nullptr ? level : "none");
  for (const bench::GemmPeer& peer : bench::GemmPeers())
    std::printf("peer: %s\n", peer.description.c_str());
  if (bench::GemmPeers().empty()) std::printf("OpenBLAS was not found, so GEMM has no peer.\n");
  bench::AddGemmRows();
  bench::AddAttentionRows();
  bench::AddStreamingRows();
  return bench::RunRows() ? 0 : 1;
}
