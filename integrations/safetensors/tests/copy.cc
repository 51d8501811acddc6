// Opens a checkpoint and saves it again, so that the format's own library can judge both steps.
// usage: softhalf-safetensors-copy FROM TO [SHARD_BYTES]
#include <cstdio>
#include <cstdlib>

#include "softhalf/safetensors.hpp"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  softhalf::safetensors::Checkpoint checkpoint;
  softhalf::safetensors::Status status = checkpoint.open(argv[1]);
  if (status.ok()) {
    status = argc > 3 ? checkpoint.save_shards(argv[2], std::strtoul(argv[3], nullptr, 10))
                      : checkpoint.save(argv[2]);
  }
  std::fputs(status.message(), stderr);
  return status.ok() ? 0 : 1;
}
