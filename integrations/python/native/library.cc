#include "library.h"

#include "error.h"

namespace softhalf::python {
namespace {

constexpr std::pair<const char*, softhalf_dtype> kDtypes[] = {
    {"bfloat16", SOFTHALF_BF16}, {"float16", SOFTHALF_FP16}, {"float32", SOFTHALF_FP32},
    {"float64", SOFTHALF_FP64},  {"bool", SOFTHALF_BOOL},    {"int32", SOFTHALF_INT32},
    {"int64", SOFTHALF_INT64}};

}  // namespace

const char* DtypeName(softhalf_dtype dtype) {
  for (const auto& [name, value] : kDtypes) {
    if (dtype == value) return name;
  }
  return "none";
}

softhalf_dtype ParseDtype(const char* argument, nb::handle dtype) {
  const nb::str text(dtype.is_type() ? nb::getattr(dtype, "__name__") : nb::borrow(dtype));
  std::string_view wanted = text.c_str();
  constexpr std::string_view kPrefix = "torch.";
  if (wanted.substr(0, kPrefix.size()) == kPrefix) wanted.remove_prefix(kPrefix.size());
  for (const auto& [name, value] : kDtypes) {
    if (wanted == name) return value;
  }
  throw Error(argument, "softhalf has no kernel for the type " + std::string(wanted));
}

nb::tuple ToTuple(const Shape& shape) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(shape.size())));
  if (!tuple.is_valid()) throw nb::python_error();
  for (size_t i = 0; i < shape.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(i), nb::int_(shape[i]).release().ptr());
  }
  return tuple;
}

nb::object ImportedModule(const char* name) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  return nb::borrow(module != nullptr ? module : Py_None);
}

}  // namespace softhalf::python
