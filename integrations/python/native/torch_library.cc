// PyTorch tensors, without PyTorch's headers. They cross through DLPack's C exchange table.
#include "error.h"
#include "library.h"
#include "torch_threads.h"
#include "unaligned_gemm.h"

namespace softhalf::python {
namespace {

// The parts of DLPack 1 that are used here.
namespace dlpack {

enum : int32_t { kCpu = 1, kCuda = 2, kPinned = 3 };
enum : uint8_t { kInt = 0, kFloat = 2, kBfloat = 4, kBool = 6 };

struct Tensor {
  void* data;
  int32_t device_type, device_index;
  int32_t rank;
  uint8_t kind, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
};

struct Exchange {
  uint32_t major, minor;
  const Exchange* older;
  void (*unused[3])();
  int (*describe)(void* object, Tensor* tensor);
  int (*current_stream)(int32_t device_type, int32_t device_index, void** stream);
};

// SOFTHALF_NONE for a type that softhalf lacks.
softhalf_dtype DtypeOf(const Tensor& tensor) {
  const auto is = [&](uint8_t kind, uint8_t bits) {
    return tensor.kind == kind && tensor.bits == bits;
  };
  if (is(kBfloat, 16)) return SOFTHALF_BF16;
  if (is(kFloat, 16)) return SOFTHALF_FP16;
  if (is(kFloat, 32)) return SOFTHALF_FP32;
  if (is(kFloat, 64)) return SOFTHALF_FP64;
  if (is(kBool, 8)) return SOFTHALF_BOOL;
  if (is(kInt, 32)) return SOFTHALF_INT32;
  return is(kInt, 64) ? SOFTHALF_INT64 : SOFTHALF_NONE;
}

}  // namespace dlpack

class Torch final : public Library {
 public:
  explicit Torch(const nb::object& module)
      : module_(module),
        tensor_type_(module.attr("Tensor")),
        new_empty_(tensor_type_.attr("new_empty")),
        is_neg_(tensor_type_.attr("is_neg")) {
    const nb::object table = nb::getattr(tensor_type_, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(table.ptr(), kCapsule) != 0) {
      exchange_ = static_cast<dlpack::Exchange*>(PyCapsule_GetPointer(table.ptr(), kCapsule));
    }
    while (exchange_ != nullptr && exchange_->major != 1) exchange_ = exchange_->older;
    LoadTorchThreads();
    if (exchange_ == nullptr) throw nb::import_error("softhalf needs PyTorch to offer DLPack 1");
    for (softhalf_dtype dtype = SOFTHALF_BF16; dtype <= SOFTHALF_INT64; ++dtype) {
      dtypes_[dtype] = module.attr(DtypeName(dtype));
    }
  }

  bool Owns(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(tensor_type_.ptr()));
  }

  View Describe(const char* argument, nb::handle array) const override {
    dlpack::Tensor tensor;
    if (exchange_->describe(array.ptr(), &tensor) != 0) {
      PyErr_Clear();
      throw Error(argument, "must be a strided tensor that has memory");
    }
    View view;
    view.dtype = dlpack::DtypeOf(tensor);
    if (view.dtype == SOFTHALF_NONE) view.dtype = ParseDtype(argument, array.attr("dtype"));
    if (tensor.device_type != dlpack::kCpu && tensor.device_type != dlpack::kPinned) {
      Require(tensor.device_type == dlpack::kCuda, argument, "must be on the CPU or a CUDA device");
      view.device = tensor.device_index;
    }
    view.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
    view.shape.assign(tensor.shape, tensor.shape + tensor.rank);
    view.strides.assign(tensor.strides, tensor.strides + tensor.rank);
    view.addressable = is_neg_(array).is(Py_False);
    view.aligned = IsAligned(view.data, view.dtype);
    return view;
  }

  nb::object Empty(nb::handle like, const Shape& shape, softhalf_dtype dtype) const override {
    return new_empty_(like, ToTuple(shape), nb::arg("dtype") = dtypes_[dtype]);
  }

  nb::object DenseCopy(nb::handle array, const Shape& shape) const override {
    nb::object copy = new_empty_(array, ToTuple(shape));
    Assign(copy, array);
    return copy;
  }

  void Assign(nb::handle destination, nb::handle source) const override {
    destination.attr("detach")().attr("copy_")(source.attr("detach")());
  }

  void RefuseAutograd(const char* argument, nb::handle array) const override {
    Require(
        array.attr("requires_grad").is(Py_False) || module_.attr("is_grad_enabled")().is(Py_False),
        argument,
        "requires a gradient, which a direct call does not record; detach it, or use "
        "softhalf.torch.enable() and PyTorch's functions");
  }

  void MarkWritten(nb::handle array) const override {
    module_.attr("autograd").attr("graph").attr("increment_version")(array);
  }

  void* Stream(int device) const override {
    void* stream = nullptr;
    if (exchange_->current_stream(dlpack::kCuda, device, &stream) != 0) throw nb::python_error();
    return stream;
  }

  std::shared_ptr<void> LendThreads(softhalf_context& context) const override {
    LendTorchThreads(context);
    return nullptr;
  }

 private:
  static constexpr const char* kCapsule = "dlpack_exchange_api";

  nb::object module_, tensor_type_, new_empty_, is_neg_;
  nb::object dtypes_[SOFTHALF_INT64 + 1];
  const dlpack::Exchange* exchange_ = nullptr;
};

}  // namespace

const Library* AsTorch(nb::handle object) {
  // Never freed: its Python objects may not be released once the interpreter has gone.
  static const Torch* library = nullptr;
  if (library == nullptr) {
    const nb::object module = ImportedModule("torch");
    if (!nb::hasattr(module, "Tensor") || !nb::isinstance(object, module.attr("Tensor"))) {
      return nullptr;
    }
    library = new Torch(module);
  }
  return library->Owns(object) ? library : nullptr;
}

}  // namespace softhalf::python
