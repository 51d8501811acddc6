// What both programs need. Failures are exceptions, which main prints.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_COMMON_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_COMMON_H_

#include <stdexcept>
#include <string>
#include <vector>

#include "softhalf/safetensors.hpp"
#include "softhalf/softhalf.hpp"

using softhalf::OwnedTensor;
using softhalf::safetensors::Checkpoint;

inline void Require(bool holds, const std::string& failure) {
  if (!holds) throw std::runtime_error(failure);
}

template <class Status>
void Check(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

// A floating-point tensor of the checkpoint. Any shape will do if none is given.
inline const softhalf::safetensors::Tensor& Weight(const Checkpoint& checkpoint,
                                                   const std::string& name,
                                                   const std::vector<size_t>& shape = {}) {
  const auto* tensor = checkpoint.find(name);
  Require(tensor != nullptr, "the checkpoint has no " + name);
  Require(tensor->dtype == "BF16" || tensor->dtype == "F16" || tensor->dtype == "F32",
          name + " is " + tensor->dtype + ", not BF16, F16 or F32");
  Require(shape.empty() || tensor->shape == shape,
          name + " has another shape than the model needs");
  return *tensor;
}

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_COMMON_H_
