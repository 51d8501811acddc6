// PyTorch, in an interpreter inside this process, working on the benchmark's own arrays.
#ifndef SOFTHALF_BENCH_PEERS_PYTORCH_H_
#define SOFTHALF_BENCH_PEERS_PYTORCH_H_

#include "tensor_jobs.h"

namespace bench {

// Starts it, if a prefix of PeerPrefixes has it.
void FindPyTorch();

// If PyTorch was found, adds a contender that runs `function` of pytorch_rows.py on tensors of one
// shape and dtype.
void AddPyTorch(std::vector<Contender>& peers, const std::string& function,
                const std::vector<size_t>& shape, const std::vector<Array>& tensors,
                const std::function<bool()>& check, double work);

// The same for any tensors. `row` is a Python function and its first arguments, as source text.
void AddPython(std::vector<Contender>& peers, const std::string& name, const std::string& row,
               const Operands& tensors, const std::function<bool()>& check, double work);

// Whether `row` may use ncnn_rows.
bool HasNcnn();

}  // namespace bench

#endif  // SOFTHALF_BENCH_PEERS_PYTORCH_H_
