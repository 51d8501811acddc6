// The way of a call: to its kernel, to Python, or to PyTorch. `Route.__call__` is its twin.
#ifndef SOFTHALF_TORCH_BRIDGE_DISPATCH_H_
#define SOFTHALF_TORCH_BRIDGE_DISPATCH_H_

#include <tuple>
#include <type_traits>

#include "backward.h"
#include "call.h"

namespace softhalf::bridge {

// TorchScript's tracer skips `convolution`, to record the operator that PyTorch's kernel calls.
inline bool IsTracerWaiting() {
  return c10::impl::tls_is_dispatch_key_included(DispatchKey::Tracer);
}

// Whether the kernel may have the call. It also notes which gradients will be needed.
inline bool Admit(const host::Route& route, Call& call) {
  if (!route.is_above_autograd) return true;
  if (route.backward != nullptr && at::GradMode::is_enabled()) call.needs = call.Differentiated();
  return call.IsPlain();
}

// Serves any operator.
struct Boxed final : c10::OperatorKernel {
  explicit Boxed(const Entry& own_entry) : entry(own_entry) {}

  static c10::BoxedKernel For(const Entry& entry) {
    return c10::BoxedKernel::makeFromFunctor(std::make_unique<Boxed>(entry));
  }

  void operator()(const c10::OperatorHandle& handle, DispatchKeySet keys, Stack* stack) const {
    host::Route& route = entry.route;
    uint32_t types = TypesOfBoxed(torch::jit::last(*stack, entry.arguments), entry.dtypes);
    host::Outcome outcome = host::kRefused;
    if ((types & route.takes) != 0) {
      if (route.forward != nullptr) outcome = RunKernel(*stack);
      if (outcome == host::kDone) return host::Route::Count(route.routed);
      if (outcome == host::kRefused && entry.in_python) {
        return entry.in_python->callBoxed(handle, keys, stack);
      }
    }
    entry.Stock().callBoxed(handle, keys, stack);
    // The result alone has a floating-point type in the logarithm of an integer, say.
    if (types == host::kAnyType) types = TypesOfBoxed(torch::jit::last(*stack, entry.results));
    route.CountLeft(types, outcome);
  }

  // If it takes the call, its results replace the arguments on the stack.
  host::Outcome RunKernel(Stack& stack) const {
    host::Route& route = entry.route;
    if (IsTracerWaiting()) return host::kPassed;
    const Values arguments = torch::jit::last(stack, entry.arguments);
    Call call(arguments, entry.dtypes);
    const host::Outcome outcome = Admit(route, call) ? route.forward(route, call) : host::kRefused;
    if (outcome != host::kDone) return outcome;
    if (call.needs != 0) call.results[0] = Record(entry, arguments, call.results);
    call.results.resize(entry.results);
    for (size_t i = 0; route.first_output >= 0 && i < entry.results; ++i) {
      call.results[i] = arguments[route.first_output + i].toTensor();
    }
    torch::jit::drop(stack, entry.arguments);
    for (at::Tensor& result : call.results) stack.emplace_back(std::move(result));
    return outcome;
  }

  const Entry& entry;
};

// Saves the boxing, which is a seventh of a small call. It returns one tensor, two, or its first
// argument. Calls that need Python or a node of autograd are boxed after all.
template <class Returned, class... Arguments>
struct Unboxed final : c10::OperatorKernel {
  using Stock = Returned(Arguments...);

  Unboxed(const Entry& own_entry, Stock* own_stock)
      : entry(own_entry), stock(own_stock), boxed(Boxed::For(entry)) {}

  Returned operator()(DispatchKeySet keys, Arguments... arguments) {
    host::Route& route = entry.route;
    const uint32_t types = (host::kAnyType | ... | TypesOf(std::as_const(arguments)));
    host::Outcome outcome = host::kRefused;
    if ((types & route.takes) != 0) {
      Call call(std::in_place, arguments...);
      const bool runs =
          route.forward != nullptr && !IsTracerWaiting() && Admit(route, call) && call.needs == 0;
      if (runs) outcome = route.forward(route, call);
      if (outcome == host::kDone) {
        host::Route::Count(route.routed);
        return ResultsOf(call, arguments...);
      }
      if (!runs || (outcome == host::kRefused && route.has_function)) {
        return c10::impl::BoxedKernelWrapper<Stock>::call(boxed, entry.handle, keys, arguments...);
      }
    }
    Returned result = stock(arguments...);
    route.CountLeft(types != host::kAnyType ? types : types | TypesOf(std::as_const(result)),
                    outcome);
    return result;
  }

  static Returned ResultsOf(Call& call, Arguments&... arguments) {
    if constexpr (std::is_reference_v<Returned>) {
      return std::get<0>(std::tie(arguments...));
    } else if constexpr (std::is_same_v<Returned, at::Tensor>) {
      return std::move(call.results[0]);
    } else {
      return {std::move(call.results[0]), std::move(call.results[1])};
    }
  }

  const Entry& entry;
  Stock* const stock;
  const c10::BoxedKernel boxed;
};

}  // namespace softhalf::bridge

#endif  // SOFTHALF_TORCH_BRIDGE_DISPATCH_H_
