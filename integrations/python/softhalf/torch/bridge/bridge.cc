// The host that keeps Python out of a call. It is compiled against the installed PyTorch when the
// backend is first enabled. It does no arithmetic.
#include <ATen/CPUFunctions.h>
#include <ATen/CompositeExplicitAutogradFunctions.h>
#include <ATen/CompositeImplicitAutogradFunctions.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dispatch.h"

namespace softhalf::bridge {
namespace {

using KernelMaker = std::function<c10::KernelFunction(const Entry&)>;

template <class Returned, class... Arguments>
KernelMaker MakerOf(Returned (*stock)(Arguments...)) {
  return [stock](const Entry& entry) {
    using Kernel = Unboxed<Returned, Arguments...>;
    return c10::KernelFunction::makeFromUnboxedFunctor<false, Kernel>(
        std::make_unique<Kernel>(entry, stock));
  };
}

// The compiler picks the overload of PyTorch's kernel that has the operator's signature.
#define SOFTHALF_UNBOXED(op, stock)                   \
  {{at::_ops::op::name, at::_ops::op::overload_name}, \
   MakerOf(static_cast<at::_ops::op::schema*>(stock))}
#define SOFTHALF_ON_CPU(op) SOFTHALF_UNBOXED(op, at::cpu::op)

c10::KernelFunction KernelFor(const Entry& entry) {
  namespace composite = at::compositeimplicitautograd;
  // Those that small models call most. Each further signature lengthens the compilation.
  static const std::map<std::pair<std::string, std::string>, KernelMaker> unboxed = {
      SOFTHALF_UNBOXED(add_Tensor, at::cpu::add),
      SOFTHALF_UNBOXED(add__Tensor, at::cpu::add_),
      SOFTHALF_UNBOXED(sub_Tensor, at::cpu::sub),
      SOFTHALF_UNBOXED(mul_Tensor, at::cpu::mul),
      SOFTHALF_UNBOXED(mul__Tensor, at::cpu::mul_),
      SOFTHALF_UNBOXED(div_Tensor, at::cpu::div),
      SOFTHALF_UNBOXED(div__Tensor, at::cpu::div_),
      SOFTHALF_UNBOXED(pow_Tensor_Scalar, at::cpu::pow),
      SOFTHALF_UNBOXED(fill__Scalar, at::cpu::fill_),
      SOFTHALF_UNBOXED(sum_dim_IntList, at::cpu::sum),
      SOFTHALF_UNBOXED(mean_dim, at::cpu::mean),
      SOFTHALF_ON_CPU(neg),
      SOFTHALF_ON_CPU(exp),
      SOFTHALF_ON_CPU(log),
      SOFTHALF_ON_CPU(sqrt),
      SOFTHALF_ON_CPU(rsqrt),
      SOFTHALF_ON_CPU(zero_),
      SOFTHALF_ON_CPU(relu),
      SOFTHALF_ON_CPU(relu_),
      SOFTHALF_ON_CPU(clamp_min),
      SOFTHALF_ON_CPU(clamp_min_),
      SOFTHALF_ON_CPU(threshold_backward),
      SOFTHALF_ON_CPU(sigmoid),
      SOFTHALF_ON_CPU(sigmoid_),
      SOFTHALF_ON_CPU(sigmoid_backward),
      SOFTHALF_ON_CPU(tanh),
      SOFTHALF_ON_CPU(tanh_),
      SOFTHALF_ON_CPU(tanh_backward),
      SOFTHALF_ON_CPU(gelu),
      SOFTHALF_ON_CPU(silu),
      SOFTHALF_ON_CPU(silu_backward),
      SOFTHALF_ON_CPU(mm),
      SOFTHALF_ON_CPU(bmm),
      SOFTHALF_ON_CPU(dot),
      SOFTHALF_ON_CPU(addmm),
      SOFTHALF_ON_CPU(_softmax),
      SOFTHALF_ON_CPU(_log_softmax),
      SOFTHALF_ON_CPU(max_pool2d_with_indices),
      SOFTHALF_ON_CPU(avg_pool2d),
      SOFTHALF_UNBOXED(nll_loss_forward, at::cpu::nll_loss_forward_symint),
      SOFTHALF_UNBOXED(convolution, at::compositeexplicitautograd::convolution_symint),
      SOFTHALF_UNBOXED(_convolution, at::compositeexplicitautograd::_convolution_symint),
      SOFTHALF_UNBOXED(linear, composite::linear),
      SOFTHALF_UNBOXED(dropout, composite::dropout),
      SOFTHALF_UNBOXED(layer_norm, composite::layer_norm_symint),
      SOFTHALF_UNBOXED(batch_norm, composite::batch_norm),
      SOFTHALF_UNBOXED(cross_entropy_loss, composite::cross_entropy_loss_symint)};
  const c10::OperatorName& name = entry.handle.operator_name();
  const auto found = unboxed.find({name.name, name.overload_name});
  // Those call PyTorch's own kernel, so they must not stand before another library's or autograd's.
  const std::string& origin = entry.Stock().debug();
  const bool is_generated = origin.find("/RegisterCPU") != std::string::npos ||
                            origin.find("/RegisterComposite") != std::string::npos;
  if (found != unboxed.end() && is_generated) return found->second(entry);
  return c10::KernelFunction::makeFromBoxedKernel(Boxed::For(entry));
}

// PyTorch warns of each kernel that is replaced.
struct Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// Null, or the message of what `work` threw.
template <class Work>
const char* Caught(const Work& work) {
  static std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& failure) {
    message = failure.what();
    return message.c_str();
  }
}

auto& entries = *new std::map<const host::Route*, Entry>;
auto& chosen = *new std::vector<Entry*>;

}  // namespace
}  // namespace softhalf::bridge

// The steps of attaching, for ctypes. One thread at a time may take them.
#define SOFTHALF_BRIDGE_API extern "C" __attribute__((visibility("default")))

// Chooses a route, and notes the kernel that its operator has now.
SOFTHALF_BRIDGE_API const char* softhalf_choose(softhalf::host::Route* route, const char* name,
                                                const char* overload, const char* key) {
  using namespace softhalf::bridge;
  return Caught([&] {
    auto found = entries.find(route);
    if (found == entries.end()) {
      const auto handle = c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
      found = entries.try_emplace(route, *route, handle, c10::parseDispatchKey(key)).first;
    }
    Entry& entry = found->second;
    entry.stock.emplace(entry.handle.getComputedKernelForDispatchKey(entry.key));
    chosen.push_back(&entry);
  });
}

// Registers the chosen routes. Python has by now registered those that may need it, and each of
// those stays behind the bridge.
SOFTHALF_BRIDGE_API const char* softhalf_attach() {
  using namespace softhalf::bridge;
  return Caught([] {
    Silence silence;
    const c10::WarningUtils::WarningHandlerGuard guard(&silence);
    for (Entry* entry : chosen) {
      if (entry->route.has_function) {
        entry->in_python.emplace(entry->handle.getComputedKernelForDispatchKey(entry->key));
      }
      entry->registration.emplace(c10::Dispatcher::singleton().registerImpl(
          entry->handle.operator_name(), entry->key, KernelFor(*entry), std::nullopt, nullptr,
          "softhalf"));
    }
  });
}

SOFTHALF_BRIDGE_API const char* softhalf_detach() {
  using namespace softhalf::bridge;
  return Caught([] {
    for (Entry* entry : chosen) entry->registration.reset();
    chosen.clear();
  });
}
