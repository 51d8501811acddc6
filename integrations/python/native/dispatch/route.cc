// What softhalf.torch registers with PyTorch's dispatcher: native kernels, and routes to handlers.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "dispatch/kernel.h"

namespace softhalf::python {
namespace {

using dispatch::Tally;

nb::handle refusal_type;

// PyTorch calls it for tensors of every type, so the way back to PyTorch runs no Python code.
struct Route {
  Route(nb::object route_handler, nb::object stock_kernel)
      : handler(std::move(route_handler)),
        stock(std::move(stock_kernel)),
        bf16(nb::module_::import_("torch").attr(DtypeName(SOFTHALF_BF16))),
        fp16(nb::module_::import_("torch").attr(DtypeName(SOFTHALF_FP16))) {}

  // Null with an exception set, as for the C API.
  PyObject* Dispatch(PyObject* args, PyObject* kwargs) {
    const nb::object dtype = nb::getattr(PyTuple_GetItem(args, 0), dtype_name, nb::none());
    if (dtype.is(bf16) || dtype.is(fp16)) {
      PyObject* result = Handle(args, kwargs);
      if (result == Py_NotImplemented) {
        Py_DECREF(result);
        return PyObject_Call(stock.ptr(), args, kwargs);
      }
      if (result != nullptr) tally.CountRouted();
      if (result != nullptr || PyErr_ExceptionMatches(refusal_type.ptr()) == 0) return result;
      const nb::python_error refusal;
      tally.CountRefused(nb::str(refusal.value()).c_str());
    } else {
      tally.CountOtherType();
    }
    return PyObject_Call(stock.ptr(), args, kwargs);
  }

  PyObject* Handle(PyObject* args, PyObject* kwargs) const {
    const BelowAutograd below_autograd;
    return PyObject_Call(handler.ptr(), args, kwargs);
  }

  nb::object handler, stock, bf16, fp16;
  nb::object dtype_name = nb::steal(PyUnicode_InternFromString("dtype"));
  Tally tally;
};

PyObject* CallRoute(PyObject* self, PyObject* args, PyObject* kwargs) noexcept {
  try {
    return nb::inst_ptr<Route>(self)->Dispatch(args, kwargs);
  } catch (const std::exception& failure) {
    PyErr_SetString(PyExc_RuntimeError, failure.what());
    return nullptr;
  }
}

dispatch::Kernel* const kKernels[] = {&dispatch::mm, &dispatch::linear, &dispatch::silu,
                                      &dispatch::attention, &dispatch::attention_backward};
void *cpu_registration = nullptr, *autograd_registration = nullptr;

nb::dict LoadKernels() {
  aten::GetAbi();
  dispatch::LoadTensorOperators();
  nb::dict tallies;
  for (dispatch::Kernel* kernel : kKernels) {
    kernel->stock = aten::Find(kernel->stock_symbol);
    tallies[kernel->name] = nb::cast(&kernel->tally, nb::rv_policy::reference);
  }
  return tallies;
}

void UnregisterKernels() {
  for (void** registration : {&cpu_registration, &autograd_registration}) {
    if (*registration != nullptr) aten::GetAbi().aoti_torch_delete_library_object(*registration);
    *registration = nullptr;
  }
}

void RegisterKernels() {
  UnregisterKernels();
  const aten::Abi& abi = aten::GetAbi();
  const auto add = [&](void*& registration, const char* key, const char* name,
                       aten::BoxedKernel* kernel) {
    return (registration != nullptr ||
            abi.aoti_torch_library_init_impl("aten", key, "softhalf", 0, &registration) == 0) &&
           abi.torch_library_impl(registration, name, kernel, aten::kVersion) == 0;
  };
  bool added = add(autograd_registration, "AutogradCPU", dispatch::linear.name,
                   dispatch::LinearUnderAutograd);
  for (const dispatch::Kernel* kernel : kKernels)
    added = added && add(cpu_registration, "CPU", kernel->name, kernel->boxed);
  if (added) return;
  UnregisterKernels();
  throw std::runtime_error("PyTorch refused to register softhalf's kernels");
}

}  // namespace

void BindRoute(nb::module_& module, nb::handle error_type) {
  refusal_type = error_type;
  nb::class_<Tally>(module, "_Tally")
      .def_prop_ro("routed", &Tally::routed)
      .def_prop_ro("other_types", &Tally::other_types)
      .def_prop_ro("refused", &Tally::refused, "A count for each reason.")
      .def("reset", &Tally::Reset);
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(CallRoute)}, {0, nullptr}};
  nb::class_<Route>(module, "_Route", nb::type_slots(slots),
                    "Calls handler(...) if the first argument has 16 bits. For other types, or if\n"
                    "that raises Error or returns NotImplemented, calls stock(...).")
      .def(nb::init<nb::object, nb::object>(), "handler"_a, "stock"_a)
      .def_ro("tally", &Route::tally);
  module.def("_load_kernels", LoadKernels, nb::sig("def _load_kernels() -> dict[str, _Tally]"),
             "Readies the native kernels for registering, and returns their tallies.");
  module.def("_register_kernels", RegisterKernels);
  module.def("_unregister_kernels", UnregisterKernels);
}

}  // namespace softhalf::python
