// The host that keeps Python out of a call. It is compiled against the installed PyTorch when the
// backend is first enabled. It knows no operator, and does no arithmetic.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <torch/csrc/autograd/custom_function.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host.h"

namespace softhalf {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;
using c10::IValue;
using host::Argument;
using torch::autograd::variable_list;
using torch::jit::Stack;
using Values = c10::ArrayRef<IValue>;

// By host::Dtype.
constexpr std::array kScalarTypes = {at::ScalarType::Undefined,
                                     at::kBFloat16,
                                     at::kHalf,
                                     at::kFloat,
                                     at::kDouble,
                                     at::kBool,
                                     at::kInt,
                                     at::kLong};

host::Dtype DtypeOf(at::ScalarType type) {
  for (size_t i = 1; i < kScalarTypes.size(); ++i) {
    if (kScalarTypes[i] == type) return static_cast<host::Dtype>(i);
  }
  return host::kOtherDtype;
}

uint32_t TypesOf(at::ScalarType type) {
  if (type == at::kFloat) return host::kSingle;
  if (type == at::kBFloat16 || type == at::kHalf) return host::kHalf;
  return at::isFloatingType(type) || at::isComplexType(type) ? uint32_t{host::kOtherFloat} : 0;
}

// PyTorch wraps the 2.0 of `x * 2.0` in a tensor, but it remains a number.
bool IsNumber(const at::Tensor& x) { return x.unsafeGetTensorImpl()->is_wrapped_number(); }

uint32_t TypesOf(const at::Tensor& x) {
  return x.defined() && !IsNumber(x) ? TypesOf(x.scalar_type()) : 0;
}

// Bit i of `dtypes` is set if value i is a dtype, which the stack holds as an integer.
uint32_t TypesOf(Values values, uint64_t dtypes = 0) {
  uint32_t types = host::kAnyType;
  for (const IValue& value : values) {
    if (value.isTensor()) {
      types |= TypesOf(value.toTensor());
    } else if (value.isList()) {
      types |= TypesOf(value.toListRef());
    } else if ((dtypes & 1) != 0 && value.isInt()) {
      types |= TypesOf(value.toScalarType());
    }
    dtypes >>= 1;
  }
  return types;
}

// Whether its memory holds its values, and no subclass or transform wraps it.
bool IsReadable(const at::Tensor& x) {
  constexpr DispatchKeySet kUsual({DispatchKey::CPU, DispatchKey::AutogradCPU,
                                   DispatchKey::AutocastCPU, DispatchKey::ADInplaceOrView});
  return (x.key_set() | kUsual) == kUsual && x.has_storage();
}

// False if a tracer, a transform or a subclass must see each operation.
bool ArePlain(Values values) {
  if (c10::impl::TorchDispatchModeTLS::stack_len() > 0 ||
      c10::impl::tls_is_dispatch_key_included(DispatchKey::FuncTorchDynamicLayerBackMode)) {
    return false;
  }
  return std::all_of(values.begin(), values.end(), [](const IValue& value) {
    if (!value.isTensor() || !value.toTensor().defined()) return true;
    return IsReadable(value.toTensor()) && !value.toTensor()._fw_grad(0).defined();
  });
}

Argument::Kind Describe(const IValue& value, bool is_dtype, Argument& to);

Argument::Kind Describe(const at::Tensor& x, Argument& to) {
  if (!x.defined()) return Argument::kNone;
  if (!IsReadable(x) || x.sizes().size() > host::kMostAxes) return Argument::kUnreadable;
  if (IsNumber(x)) return Describe(x.item(), false, to);
  to.dtype = DtypeOf(x.scalar_type());
  to.requires_grad = x.requires_grad();
  to.data = x.const_data_ptr();
  to.rank = x.sizes().size();
  std::copy_n(x.sizes().data(), to.rank, to.sizes);
  std::copy_n(x.strides().data(), to.rank, to.strides);
  return Argument::kTensor;
}

Argument::Kind Describe(const IValue& value, bool is_dtype, Argument& to) {
  const auto is_integer = [](const IValue& each) { return each.isInt() || each.isBool(); };
  const auto integer = [](const IValue& each) {
    return each.isInt() ? each.toInt() : each.toBool();
  };
  if (value.isTensor()) return Describe(value.toTensor(), to);
  if (value.isNone()) return Argument::kNone;
  if (is_dtype) {
    to.dtype = DtypeOf(value.toScalarType());
    return Argument::kDtype;
  }
  if (is_integer(value)) {
    to.integer = integer(value);
    return Argument::kInteger;
  }
  if (value.isDouble()) {
    to.real = value.toDouble();
    return Argument::kReal;
  }
  if (value.isString()) {
    to.data = value.toStringRef().c_str();
    return Argument::kText;
  }
  if (!value.isList()) return Argument::kUnreadable;
  const Values list = value.toListRef();
  if (list.size() > host::kMostAxes || !std::all_of(list.begin(), list.end(), is_integer)) {
    return Argument::kUnreadable;
  }
  to.rank = list.size();
  std::transform(list.begin(), list.end(), to.sizes, integer);
  return Argument::kIntegers;
}

class StackHost final : public host::Host {
 public:
  StackHost(Values values, uint64_t dtypes) : values_(values) {
    for (size_t i = 0; i < values.size(); ++i) {
      described_[i].kind = Describe(values[i], (dtypes >> i & 1) != 0, described_[i]);
    }
    arguments = described_;
  }

  void* NewResult(size_t slot, host::Dtype dtype, size_t rank, const int64_t* sizes,
                  const int64_t* strides) override {
    if (results.size() <= slot) results.resize(slot + 1);
    results[slot] =
        at::detail::empty_strided_cpu({sizes, rank}, {strides, rank}, kScalarTypes[dtype]);
    return results[slot].mutable_data_ptr();
  }

  void* Writable(size_t argument) override {
    return values_[argument].toTensor().mutable_data_ptr();
  }

  void* Resize(size_t argument, size_t rank, const int64_t* sizes) override {
    return values_[argument].toTensor().resize_({sizes, rank}).mutable_data_ptr();
  }

  // As `random_` draws an int64, which is what the other host does.
  uint64_t DrawSeed() override {
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    for (const IValue& value : values_) {
      if (value.isGenerator() && value.toGenerator().defined()) generator = value.toGenerator();
    }
    const std::lock_guard lock(generator.mutex());
    return at::check_generator<at::CPUGeneratorImpl>(generator)->random64() & INT64_MAX;
  }

  c10::SmallVector<at::Tensor, 4> results;

 private:
  Values values_;
  Argument described_[host::kMostArguments];
};

// A route, and the kernels behind it. The graphs of autograd point to it, so it is never freed.
struct Entry {
  Entry(host::Route& own_route, const c10::OperatorHandle& own_handle, DispatchKey own_key)
      : route(own_route),
        handle(own_handle),
        key(own_key),
        arguments(handle.schema().arguments().size()),
        results(handle.schema().returns().size()) {
    for (size_t i = 0; i < arguments; ++i) {
      c10::TypePtr type = handle.schema().arguments()[i].real_type();
      if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
      if (type->kind() == c10::TypeKind::ScalarTypeType) dtypes |= uint64_t{1} << i;
    }
  }

  host::Route& route;
  c10::OperatorHandle handle;
  DispatchKey key;
  size_t arguments, results;
  uint64_t dtypes = 0;
  std::optional<c10::SafeKernelFunction> stock, in_python;
  std::optional<c10::RegistrationHandleRAII> registration;
};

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
    variable_list by_position = Differentiate(entry, stack, kept, needs), gradients;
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
    if (!at::GradMode::is_enabled() && ArePlain(stack)) {
      StackHost call(stack, 0);
      call.needs = needs;
      if (entry.route.backward(entry.route, call) == host::kDone) {
        return {call.results.begin(), call.results.end()};
      }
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

at::Tensor Record(const Entry& entry, Values arguments, c10::ArrayRef<at::Tensor> results) {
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

// If the kernel takes the call, its results replace the arguments on the stack.
host::Outcome RunKernel(const Entry& entry, Stack& stack) {
  host::Route& route = entry.route;
  const Values arguments = torch::jit::last(stack, entry.arguments);
  StackHost call(arguments, entry.dtypes);
  if (route.backward != nullptr && route.is_above_autograd && at::GradMode::is_enabled()) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Argument& each = call.arguments[i];
      call.needs |= uint32_t{each.kind == Argument::kTensor && each.requires_grad} << i;
    }
  }
  const host::Outcome outcome = route.forward(route, call);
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

// As `Route.__call__` in _routes.py.
struct Dispatch final : c10::OperatorKernel {
  explicit Dispatch(const Entry& own_entry) : entry(own_entry) {}

  void operator()(const c10::OperatorHandle& handle, DispatchKeySet keys, Stack* stack) const {
    host::Route& route = entry.route;
    const Values arguments = torch::jit::last(*stack, entry.arguments);
    const uint32_t types = TypesOf(arguments, entry.dtypes);
    host::Outcome outcome = host::kRefused;
    if ((types & route.takes) != 0) {
      if (route.forward != nullptr && (!route.is_above_autograd || ArePlain(arguments))) {
        outcome = RunKernel(entry, *stack);
      }
      if (outcome == host::kDone) return host::Route::Count(route.routed);
      if (outcome == host::kRefused && entry.in_python) {
        return entry.in_python->callBoxed(handle, keys, stack);
      }
    }
    entry.stock->callBoxed(handle, keys, stack);
    // The result alone has a floating-point type in the logarithm of an integer, say.
    route.CountLeft(
        types != host::kAnyType ? types : TypesOf(torch::jit::last(*stack, entry.results)),
        outcome);
  }

  const Entry& entry;
};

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
}  // namespace softhalf

// The steps of attaching, for ctypes. One thread at a time may take them.
#define SOFTHALF_BRIDGE_API extern "C" __attribute__((visibility("default")))

// Chooses a route, and notes the kernel that its operator has now.
SOFTHALF_BRIDGE_API const char* softhalf_choose(softhalf::host::Route* route, const char* name,
                                                const char* overload, const char* key) {
  using namespace softhalf;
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
  using namespace softhalf;
  return Caught([] {
    Silence silence;
    const c10::WarningUtils::WarningHandlerGuard guard(&silence);
    for (Entry* entry : chosen) {
      if (entry->route.has_function) {
        entry->in_python.emplace(entry->handle.getComputedKernelForDispatchKey(entry->key));
      }
      entry->registration.emplace(c10::Dispatcher::singleton().registerImpl(
          entry->handle.operator_name(), entry->key,
          c10::KernelFunction::makeFromBoxedKernel(
              c10::BoxedKernel::makeFromFunctor(std::make_unique<Dispatch>(*entry))),
          std::nullopt, nullptr, "softhalf"));
    }
  });
}

SOFTHALF_BRIDGE_API const char* softhalf_detach() {
  using namespace softhalf;
  return Caught([] {
    for (Entry* entry : chosen) entry->registration.reset();
    chosen.clear();
  });
}
