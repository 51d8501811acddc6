// Autograd for the kernels that bring their own backward pass. _routing/autograd.py has its twin.
#ifndef SOFTHALF_TORCH_BRIDGE_BACKWARD_H_
#define SOFTHALF_TORCH_BRIDGE_BACKWARD_H_

#include <torch/csrc/autograd/custom_function.h>

#include <string>

#include "call.h"

namespace softhalf::bridge {

using torch::autograd::variable_list;

// The node of autograd for a route that has a backward kernel, and one result.
struct Backward : torch::autograd::Function<Backward> {
  struct Pass {
    const Entry& entry;
    Values arguments;
    c10::ArrayRef<at::Tensor> results;
    uint32_t positions = 0;  // of the inputs among the arguments, as bits
  };

  static at::Tensor forward(torch::autograd::AutogradContext* context, at::TensorList inputs,
                            const Pass* pass) {
    variable_list saved(pass->results.begin() + 1, pass->results.end());
    context->saved_data["entry"] = reinterpret_cast<int64_t>(&pass->entry);
    context->saved_data["kept"] = static_cast<int64_t>(saved.size());
    context->saved_data["positions"] = int64_t{pass->positions};
    for (size_t i = 0; i < pass->arguments.size(); ++i) {
      const IValue& value = pass->arguments[i];
      if (!value.isTensor() && !value.isNone()) context->saved_data[std::to_string(i)] = value;
    }
    if (pass->entry.route.saves != host::kNoOperands) {
      saved.insert(saved.end(), inputs.begin(), inputs.end());
    }
    context->set_materialize_grads(false);
    context->save_for_backward(std::move(saved));
    return pass->results[0];
  }

  static variable_list backward(torch::autograd::AutogradContext* context, variable_list dy) {
    auto& data = context->saved_data;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const Entry& entry = *reinterpret_cast<const Entry*>(data["entry"].toInt());
    const int64_t kept = data["kept"].toInt(), positions = data["positions"].toInt();
    const variable_list saved = context->get_saved_variables();
    auto operand = saved.begin() + kept;
    Stack stack = {dy[0]};
    stack.insert(stack.end(), saved.begin(), operand);
    uint32_t needs = 0;
    for (size_t i = 0, input = 0; i < entry.arguments; ++i) {
      if ((positions >> i & 1) != 0) {
        needs |= uint32_t{context->needs_input_grad(input++)} << i;
        stack.push_back(operand != saved.end() ? IValue(*operand++) : IValue());
      } else {
        const auto found = data.find(std::to_string(i));
        stack.push_back(found != data.end() ? found->second : IValue());
      }
    }
    variable_list by_position, gradients;
    if (dy[0].defined()) by_position = Differentiate(entry, stack, kept, needs);
    by_position.resize(entry.arguments);
    for (size_t i = 0; i < entry.arguments; ++i) {
      if ((positions >> i & 1) != 0) gradients.push_back(std::move(by_position[i]));
    }
    gradients.emplace_back();  // for the pass
    return gradients;
  }

  // By the kernel if it can. Otherwise by the operator of the same name that Python has defined.
  static variable_list Differentiate(const Entry& entry, Stack& stack, int64_t kept,
                                     uint32_t needs) {
    Call call(stack, 0);
    call.needs = needs;
    if (!at::GradMode::is_enabled() && call.IsPlain() &&
        entry.route.backward(entry.route, call) == host::kDone) {
      return {call.results.begin(), call.results.end()};
    }
    const std::string& name = entry.handle.operator_name().name;
    const c10::OperatorHandle general = c10::Dispatcher::singleton().findSchemaOrThrow(
        ("softhalf" + name.substr(name.find(':')) + "_backward").c_str(), "");
    Stack packed = {stack[0], variable_list(), int64_t{needs}};
    for (int64_t i = 0; i < kept; ++i) packed[1].toTensorList().push_back(stack[1 + i].toTensor());
    packed.insert(packed.end(), stack.begin() + 1 + kept, stack.end());
    general.getComputedKernelForDispatchKey(DispatchKey::CPU)
        .callBoxed(general, DispatchKeySet(DispatchKey::CPU), &packed);
    variable_list gradients;
    for (const IValue& each : packed[0].toListRef()) {
      gradients.push_back(each.isTensor() ? each.toTensor() : at::Tensor());
    }
    return gradients;
  }
};

inline at::Tensor Record(const Entry& entry, Values arguments, c10::ArrayRef<at::Tensor> results) {
  Backward::Pass pass = {entry, arguments, results};
  c10::SmallVector<at::Tensor, 8> inputs;
  // From the last, so that the copies hand back their gradients in the order of the arguments.
  for (size_t i = arguments.size(); i-- > 0;) {
    if (!arguments[i].isTensor() || !arguments[i].toTensor().defined()) continue;
    const at::Tensor& x = arguments[i].toTensor();
    inputs.insert(inputs.begin(), entry.route.saves == host::kCopies ? x.clone() : x);
    pass.positions |= 1U << i;
  }
  return Backward::apply(at::TensorList(inputs), &pass);
}

}  // namespace softhalf::bridge

#endif  // SOFTHALF_TORCH_BRIDGE_BACKWARD_H_
