// A piece of work on tensors, which softhalf and its peers do on the same values.
#ifndef SOFTHALF_BENCH_TENSOR_JOBS_H_
#define SOFTHALF_BENCH_TENSOR_JOBS_H_

#include "comparison.h"
#include "data.h"

namespace bench {

struct Operand {
  operator softhalf::InputTensor() const { return {values.data(), layout}; }
  operator softhalf::OutputTensor() const { return {values.data(), layout}; }
  // For a rank of at most 3.
  operator softhalf::Input() const;
  operator softhalf::Output() const;

  Array values;
  softhalf_tensor layout;
};

using Operands = std::vector<Operand>;
using Shape = std::vector<size_t>;

enum Storage { kChannelsFirst, kChannelsLast };

inline softhalf_tensor Dense(const Shape& shape, Storage storage = kChannelsFirst,
                             softhalf_dtype dtype = SOFTHALF_NONE) {
  return (storage == kChannelsLast ? softhalf_channels_last : softhalf_dense)(
      dtype, static_cast<uint32_t>(shape.size()), shape.data());
}

inline std::string NameOf(Storage storage) { return storage == kChannelsLast ? "last" : "first"; }
std::string NameOf(const Shape& shape);

struct TensorJob {
  // Random operands, whose values are the same in every dtype.
  Operands Make(softhalf_dtype dtype) const;

  // For both 16-bit formats.
  std::vector<Contender> Ours(const softhalf_context* context = OneThread()) const;

  // Whether the last operand holds what softhalf finds in fp32. So each peer also checks softhalf.
  std::function<bool()> Check(const Operands& operands) const;

  // PyTorch in fp32, if it was found. In the expression, the operands are a, b, c and so on.
  void AddPyTorch(std::vector<Contender>& peers, const std::string& expression) const;

  // Dense, and without a dtype unless theirs is fixed. The last is the result.
  std::vector<softhalf_tensor> layouts;
  // Does what need not be timed, and returns the rest.
  std::function<std::function<softhalf::Status()>(const softhalf_context*, const Operands&)>
      prepare;
  double work;
  bool is_positive = false;  // of all values
  size_t index_limit = 0;
  float scale = 1;         // of all values; a power of two
  bool is_checked = true;  // false if a peer need not find the same values
};

// A job, and the same in PyTorch: see `evaluate` in peers/pytorch_rows.py.
struct Case {
  std::string name;
  TensorJob job;
  std::string expression;
  std::string unit = "elements/ns";
};

// For a job with nothing to prepare: call(context, operands).
template <class Call>
auto Plainly(const Call& call) {
  return [call](const softhalf_context* context, const Operands& operands) {
    return [=] { return call(context, operands); };
  };
}

// A row beside PyTorch's fp32, which it is to reach `goal` times.
void AddBesidePyTorch(const Case& work, double goal = 1, const std::string& prefix = "");

// A row that compares a job with one of a tenth of its size.
void AddGrowth(const std::string& name, const Case& large, const Case& small);

size_t CountOf(const softhalf_tensor& layout);

inline double Elements(const softhalf_tensor& layout) {
  return static_cast<double>(CountOf(layout));
}

}  // namespace bench

#endif  // SOFTHALF_BENCH_TENSOR_JOBS_H_
