// What the kernels need from an array library. There are two: PyTorch and NumPy.
#ifndef SOFTHALF_PYTHON_LIBRARY_H_
#define SOFTHALF_PYTHON_LIBRARY_H_

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "softhalf/context.h"
#include "softhalf/layout.h"

namespace softhalf::python {

namespace nb = nanobind;

using Shape = std::vector<size_t>;

inline constexpr int kHost = -1;

// An array's memory. It is valid while the array lives and is not resized.
struct View {
  void* data = nullptr;
  softhalf_dtype dtype = SOFTHALF_NONE;
  Shape shape;
  Shape strides;            // in elements
  bool addressable = true;  // false if only a copy can be read: for a negative stride, say
  bool aligned = true;      // to the size of an element
  bool writable = true;
  int device = kHost;  // or the index of a CUDA device
};

// All methods need the GIL.
class Library {
 public:
  virtual ~Library() = default;

  virtual View Describe(const char* argument, nb::handle array) const = 0;
  // A dense array on the device of `like`.
  virtual nb::object Empty(nb::handle like, const Shape& shape, softhalf_dtype dtype) const = 0;
  // A dense copy of `array`, broadcast to `shape`.
  virtual nb::object DenseCopy(nb::handle array, const Shape& shape) const = 0;
  virtual void Assign(nb::handle destination, nb::handle source) const = 0;
  // Throws if autograd expects a gradient for `array`, which a kernel would silently drop.
  virtual void RefuseAutograd(const char* /*argument*/, nb::handle /*array*/) const {}
  virtual void MarkWritten(nb::handle /*array*/) const {}
  // The current stream of a CUDA device.
  virtual void* Stream(int /*device*/) const { return nullptr; }
  // Sets the threads of `context`. They stay alive for as long as the result does.
  virtual std::shared_ptr<void> LendThreads(softhalf_context& context) const = 0;
};

// Each is null unless `object` is an array of that library. Neither imports it.
const Library* AsTorch(nb::handle object);
const Library* AsNumpy(nb::handle object);

// The threads for NumPy arrays.
size_t NumpyThreads();
void SetNumpyThreads(size_t threads);

// Both libraries use the same names for types, such as "bfloat16".
const char* DtypeName(softhalf_dtype dtype);
// `dtype` is such a name, or a type of either library.
softhalf_dtype ParseDtype(const char* argument, nb::handle dtype);

nb::tuple ToTuple(const Shape& shape);
// The module, or None if it has not been imported.
nb::object ImportedModule(const char* name);

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_LIBRARY_H_
