// The operations that the backend takes, and why it declines the rest.
#ifndef SOFTHALF_GGML_OPERATIONS_H_
#define SOFTHALF_GGML_OPERATIONS_H_

#include <vector>

#include "nodes/nodes.h"

namespace softhalf::ggml {

struct Operation {
  ggml_op op;
  const char* name;
  // A letter for the result, and then for each source: f for floats, i for integers, * for either,
  // and - for one that must be absent. A node with further sources is declined.
  const char* operands;
  // The words of op_params whose meaning is known. A node that sets a later one is declined.
  size_t parameters;
  // Null for a node that only describes memory.
  void (*compute)(Pass& pass, const ggml_tensor& node);
  // The operation's own rules, or null.
  Reason (*decline)(const ggml_tensor& node) = nullptr;
  // For UNARY and GLU, which name their function in op_params[0].
  int32_t variant = 0;
  const char* variant_name = nullptr;
};

const std::vector<Operation>& Operations();

// Null if the backend lacks it.
const Operation* OperationOf(const ggml_tensor& node);

// It looks at types, strides and parameters, and never at how many tokens there are. Otherwise the
// size of a batch would choose the backend, and with it the bits.
Reason WhyDeclined(const ggml_tensor& node);

// Whether running the node would change any memory.
bool HasWork(const ggml_tensor& node);

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_OPERATIONS_H_
