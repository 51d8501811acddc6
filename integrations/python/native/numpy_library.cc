// NumPy arrays cross through the buffer protocol, and run on softhalf's own pool.
#include "error.h"
#include "library.h"
#include "softhalf/pool.h"
#include "unaligned_gemm.h"

namespace softhalf::python {
namespace {

// The GIL guards both. A running call shares the pool, so that it survives a change of size.
size_t pool_threads = 1;
std::shared_ptr<softhalf_pool> pool;

class Numpy final : public Library {
 public:
  View Describe(const char* argument, nb::handle array) const override {
    View view;
    view.dtype = ParseDtype(argument, array.attr("dtype"));
    // Asking for no format is what lets bfloat16 through, which the protocol has no letter for.
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
    view.data = buffer.buf;
    view.writable = buffer.readonly == 0;
    view.aligned = IsAligned(view.data, view.dtype);
    for (int axis = 0; axis < buffer.ndim; ++axis) {
      const Py_ssize_t stride = buffer.strides[axis];
      view.shape.push_back(buffer.shape[axis]);
      view.strides.push_back(stride / buffer.itemsize);
      if (stride < 0 || stride % buffer.itemsize != 0) view.addressable = false;
    }
    PyBuffer_Release(&buffer);
    return view;
  }

  nb::object Empty(nb::handle /*like*/, const Shape& shape, softhalf_dtype dtype) const override {
    if (dtype == SOFTHALF_BF16) nb::module_::import_("ml_dtypes");  // teaches NumPy the name
    return Module().attr("empty")(ToTuple(shape), DtypeName(dtype));
  }

  nb::object DenseCopy(nb::handle array, const Shape& shape) const override {
    return Module().attr("broadcast_to")(array, ToTuple(shape)).attr("copy")();
  }

  void Assign(nb::handle destination, nb::handle source) const override {
    Module().attr("copyto")(destination, source);
  }

  std::shared_ptr<void> LendThreads(softhalf_context& context) const override {
    if (pool == nullptr && pool_threads > 1) {
      softhalf_pool* created = nullptr;
      Check(softhalf_pool_create(pool_threads, &created));
      pool.reset(created, softhalf_pool_destroy);
    }
    Check(softhalf_pool_attach(pool.get(), &context));
    return pool;
  }

 private:
  static nb::object Module() { return ImportedModule("numpy"); }
};

}  // namespace

const Library* AsNumpy(nb::handle object) {
  static const Numpy library;
  const nb::object numpy = ImportedModule("numpy");
  return !numpy.is_none() && nb::isinstance(object, numpy.attr("ndarray")) ? &library : nullptr;
}

size_t NumpyThreads() { return pool_threads; }

void SetNumpyThreads(size_t threads) {
  Require(threads >= 1 && threads <= SOFTHALF_MAX_THREADS, "threads", "must be from 1 to 1024");
  pool_threads = threads;
  pool.reset();
}

}  // namespace softhalf::python
