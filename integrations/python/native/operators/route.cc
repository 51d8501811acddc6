// A route as Python sees it: its kernel, and what became of its calls.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <mutex>

#include "bindings.h"
#include "operators/kernel.h"
#include "operators/python_host.h"
#include "torch_threads.h"

namespace softhalf::python {
namespace {

using operators::Kernel;

const Kernel& FindKernel(const std::string& name) {
  using namespace operators;
  static const Kernels* const kernels = [] {
    auto* const all = new Kernels;
    for (const auto family :
         {AttentionKernels, ConvolutionKernels, LossKernels, NormKernels, PointwiseKernels,
          PoolingKernels, ProductKernels, RandomKernels, RecurrentKernels, ReductionKernels,
          ResizeKernels, ScatterKernels, SoftmaxKernels}) {
      all->merge(family());
    }
    return all;
  }();
  const auto found = kernels->find(name);
  if (found == kernels->end()) throw Error("kernel", "there is none named " + name);
  return found->second;
}

class Route : public host::Route {
 public:
  Route(const std::optional<std::string>& kernel, uint32_t own_takes, bool own_has_function,
        bool own_is_above_autograd, int32_t own_first_output)
      : kernel_(kernel ? FindKernel(*kernel) : Kernel{}) {
    LoadTorchThreads();
    if (kernel_.forward != nullptr) forward = Run<&Kernel::forward>;
    if (kernel_.backward != nullptr) backward = Run<&Kernel::backward>;
    saves = kernel_.saves;
    takes = own_takes;
    has_function = own_has_function;
    is_above_autograd = own_is_above_autograd;
    first_output = own_first_output;
  }

  size_t arity() const { return kernel_.arity; }

  void CountRefused(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    ++refused_[reason];
  }

  std::map<std::string, size_t> refused() const {
    const std::lock_guard lock(mutex_);
    return refused_;
  }

  void Reset() {
    const std::lock_guard lock(mutex_);
    routed = half = other_types = inexact = 0;
    refused_.clear();
  }

 private:
  template <auto kPass>
  static host::Outcome Run(host::Route& base, host::Host& host) {
    auto& self = static_cast<Route&>(base);
    try {
      operators::Call call(host, self.first_output);
      const host::Outcome outcome = (self.kernel_.*kPass)(call);
      if (outcome == host::kDone) call.Finish();
      return outcome;
    } catch (const Error& refusal) {
      if (!self.has_function) self.CountRefused(refusal.what());
      return host::kRefused;
    }
  }

  const Kernel kernel_;
  mutable std::mutex mutex_;
  std::map<std::string, size_t> refused_;
};

template <auto kPass>
std::pair<host::Outcome, nb::list> RunOnObjects(Route& route, const nb::tuple& arguments,
                                                uint32_t needs) {
  Require(route.*kPass != nullptr, "the route", "has no such kernel");
  operators::PythonHost call(arguments);
  call.needs = needs;
  const host::Outcome outcome = [&] {
    const nb::gil_scoped_release unlocked;
    return (route.*kPass)(route, call);
  }();
  return {outcome, call.results};
}

template <auto kCounter>
uint64_t Count(const Route& route) {
  return route.*kCounter;
}

}  // namespace

void BindRoute(nb::module_& module) {
  nb::enum_<host::Outcome>(module, "_Outcome")
      .value("DONE", host::kDone)
      .value("PASSED", host::kPassed)
      .value("EXACT", host::kExact)
      .value("REFUSED", host::kRefused);
  nb::enum_<host::Saves>(module, "_Saves")
      .value("OPERANDS", host::kOperands)
      .value("COPIES", host::kCopies)
      .value("NO_OPERANDS", host::kNoOperands);
  module.attr("_ANY_TYPE") = uint32_t{host::kAnyType};
  module.attr("_HALF") = uint32_t{host::kHalf};
  module.attr("_SINGLE") = uint32_t{host::kSingle};
  module.attr("_REAL") = host::kReal;
  module.attr("_COMPLEX") = uint32_t{host::kComplex};
  module.def("_types_of", operators::TypesOf, "objects"_a);
  nb::class_<Route>(module, "_Route", "See bridge/host.h.")
      .def(nb::init<const std::optional<std::string>&, uint32_t, bool, bool, int32_t>(),
           "kernel"_a.none(), "takes"_a = 0, "has_function"_a = false,
           "is_above_autograd"_a = false, "first_output"_a = -1)
      .def("forward", RunOnObjects<&Route::forward>, "arguments"_a, "needs"_a = 0,
           nb::sig("def forward(self, arguments: tuple[Any, ...], needs: int = 0) -> "
                   "tuple[_Outcome, list[Any]]"))
      .def("backward", RunOnObjects<&Route::backward>, "arguments"_a, "needs"_a,
           nb::sig("def backward(self, arguments: tuple[Any, ...], needs: int) -> tuple[_Outcome, "
                   "list[Any]]"))
      .def_prop_ro(
          "address",
          [](Route& self) { return reinterpret_cast<uintptr_t>(static_cast<host::Route*>(&self)); })
      .def_prop_ro("arity", &Route::arity)
      .def_rw("exact_types", &Route::exact_types)
      .def_ro("saves", &Route::saves)
      .def_ro("first_output", &Route::first_output)
      .def("count_routed", [](Route& self) { Route::Count(self.routed); })
      .def("count_left", &Route::CountLeft, "types"_a, "outcome"_a)
      .def("count_refused", &Route::CountRefused, "reason"_a)
      .def_prop_ro("routed", Count<&Route::routed>)
      .def_prop_ro("half", Count<&Route::half>)
      .def_prop_ro("other_types", Count<&Route::other_types>)
      .def_prop_ro("inexact", Count<&Route::inexact>)
      .def_prop_ro("refused", &Route::refused, "A count for each reason.")
      .def("reset", &Route::Reset);
}

}  // namespace softhalf::python
