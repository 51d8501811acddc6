// PyTorch, in an interpreter inside this process, working on the benchmark's own arrays.
#ifndef SOFTHALF_BENCH_PEERS_PYTORCH_H_
#define SOFTHALF_BENCH_PEERS_PYTORCH_H_

#include "comparison.h"
#include "data.h"

namespace bench {

// Starts it, if a prefix of PeerPrefixes has it.
void FindPyTorch();

// If PyTorch was found, adds a contender that runs `function` of pytorch_rows.py on tensors of one
// shape and dtype.
void AddPyTorch(std::vector<Contender>& peers, const std::string& function,
                const std::vector<size_t>& shape, const std::vector<Array>& tensors,
                const std::function<bool()>& check, double work);

}  // namespace bench

#endif  // SOFTHALF_BENCH_PEERS_PYTORCH_H_
