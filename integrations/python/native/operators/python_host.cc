#include "operators/python_host.h"

#include <algorithm>
#include <cstring>

#include "error.h"
#include "library.h"

namespace softhalf::python::operators {
namespace {

using host::Argument;
using namespace nb::literals;

struct Torch {
  Torch() {
    for (softhalf_dtype i = SOFTHALF_BF16; i <= SOFTHALF_INT64; ++i) {
      dtypes[i] = module.attr(DtypeName(i));
    }
  }

  host::Dtype DtypeOf(nb::handle dtype) const {
    for (softhalf_dtype i = SOFTHALF_BF16; i <= SOFTHALF_INT64; ++i) {
      if (dtype.is(dtypes[i])) return static_cast<host::Dtype>(i);
    }
    return host::kOtherDtype;
  }

  nb::object module = nb::module_::import_("torch");
  nb::object tensor_type = module.attr("Tensor"), dtype_type = module.attr("dtype");
  nb::object empty_strided = module.attr("empty_strided"), cpu = module.attr("device")("cpu");
  nb::object dtypes[SOFTHALF_INT64 + 1];
};

// Never freed: its Python objects may not be released once the interpreter has gone.
const Torch& GetTorch() {
  static const Torch* torch = nullptr;  // with a guard, it would deadlock if the GIL were let go
  if (torch == nullptr) torch = new Torch;
  return *torch;
}

bool IsSequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

nb::list ToList(const int64_t* values, size_t count) {
  nb::list list;
  for (size_t i = 0; i < count; ++i) list.append(values[i]);
  return list;
}

void* AddressOf(nb::handle tensor) { return PyLong_AsVoidPtr(tensor.attr("data_ptr")().ptr()); }

Argument::Kind DescribeTensor(nb::handle tensor, Argument& to) {
  to.dtype = GetTorch().DtypeOf(tensor.attr("dtype"));
  if (to.dtype == host::kOtherDtype) return Argument::kUnreadable;
  try {
    const View view = AsTorch(tensor)->Describe("", tensor);
    if (!view.addressable || view.device != kHost || view.shape.size() > host::kMostAxes) {
      return Argument::kUnreadable;
    }
    to.requires_grad = tensor.attr("requires_grad").is(Py_True);
    to.data = view.data;
    to.rank = view.shape.size();
    std::copy_n(view.shape.begin(), to.rank, to.sizes);
    std::copy_n(view.strides.begin(), to.rank, to.strides);
    return Argument::kTensor;
  } catch (const Error&) {
    return Argument::kUnreadable;
  }
}

Argument::Kind Describe(nb::handle object, Argument& to) {
  const Torch& torch = GetTorch();
  if (object.is_none()) return Argument::kNone;
  if (nb::isinstance(object, torch.tensor_type)) return DescribeTensor(object, to);
  if (PyLong_Check(object.ptr())) {
    to.integer = nb::cast<int64_t>(nb::int_(object));
    return Argument::kInteger;
  }
  if (PyFloat_Check(object.ptr())) {
    to.real = nb::cast<double>(object);
    return Argument::kReal;
  }
  if (PyUnicode_Check(object.ptr())) {
    const char* const text = nb::cast<const char*>(object);
    to.data = text;
    to.rank = std::strlen(text);
    return Argument::kText;
  }
  if (nb::isinstance(object, torch.dtype_type)) {
    to.dtype = torch.DtypeOf(object);
    return Argument::kDtype;
  }
  if (!IsSequence(object) || nb::len(object) > host::kMostAxes) return Argument::kUnreadable;
  to.rank = 0;
  for (const nb::handle each : object) {
    if (!PyLong_Check(each.ptr())) return Argument::kUnreadable;
    to.sizes[to.rank++] = PyLong_AsLongLong(each.ptr());
  }
  return Argument::kIntegers;
}

}  // namespace

PythonHost::PythonHost(const nb::tuple& objects) : objects_(objects) {
  for (size_t i = 0; i < host::kMostArguments; ++i) {
    described_[i].kind = i < objects.size() ? Describe(objects[i], described_[i]) : Argument::kNone;
  }
  arguments = described_;
}

void* PythonHost::NewResult(size_t slot, host::Dtype dtype, size_t rank, const int64_t* sizes,
                            const int64_t* strides) {
  const nb::gil_scoped_acquire locked;
  const Torch& torch = GetTorch();
  while (results.size() <= slot) results.append(nb::none());
  results[slot] = torch.empty_strided(ToList(sizes, rank), ToList(strides, rank),
                                      "dtype"_a = torch.dtypes[dtype], "device"_a = torch.cpu);
  return AddressOf(results[slot]);
}

void* PythonHost::Writable(size_t argument) {
  const nb::gil_scoped_acquire locked;
  return AddressOf(objects_[argument]);
}

void* PythonHost::Resize(size_t argument, size_t rank, const int64_t* sizes) {
  const nb::gil_scoped_acquire locked;
  return AddressOf(objects_[argument].attr("resize_")(ToList(sizes, rank)));
}

uint64_t PythonHost::DrawSeed() {
  const nb::gil_scoped_acquire locked;
  const Torch& torch = GetTorch();
  nb::object generator = nb::none();
  for (const nb::handle each : objects_) {
    if (nb::isinstance(each, torch.module.attr("Generator"))) generator = nb::borrow(each);
  }
  const nb::object seed = torch.empty_strided(
      nb::tuple(), nb::tuple(), "dtype"_a = torch.dtypes[SOFTHALF_INT64], "device"_a = torch.cpu);
  return nb::cast<uint64_t>(seed.attr("random_")("generator"_a = generator).attr("item")());
}

uint32_t TypesOf(nb::handle objects) {
  const Torch& torch = GetTorch();
  uint32_t types = host::kAnyType;
  for (const nb::handle each : objects) {
    if (IsSequence(each)) types |= TypesOf(each);
    const nb::object dtype =
        nb::isinstance(each, torch.tensor_type) ? each.attr("dtype") : nb::borrow(each);
    if (!nb::isinstance(dtype, torch.dtype_type)) continue;
    const host::Dtype own = torch.DtypeOf(dtype);
    if (own == host::kBf16 || own == host::kFp16) {
      types |= host::kHalf;
    } else if (own == host::kFp32) {
      types |= host::kSingle;
    } else if (dtype.attr("is_complex").is(Py_True)) {
      types |= host::kComplex;
    } else if (dtype.attr("is_floating_point").is(Py_True)) {
      types |= host::kOtherFloat;
    }
  }
  return types;
}

}  // namespace softhalf::python::operators
