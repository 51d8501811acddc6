// One call of a kernel from Python: collects its operands, runs it, and hands back its outputs.
#ifndef SOFTHALF_PYTHON_CALL_H_
#define SOFTHALF_PYTHON_CALL_H_

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <array>

#include "error.h"
#include "operand.h"
#include "workspace.h"
#if SOFTHALF_WITH_CUDA
#include "cuda.h"
#endif

namespace softhalf::python {

inline bool IsNotNone(PyObject* object) { return object != Py_None; }

// A PyTorch tensor or a NumPy array. In the type stub, it is the type variable `Array`.
class Array : public nb::object {
  NB_OBJECT_DEFAULT(Array, object, "Array", IsNotNone)
};

using OptionalArray = std::optional<Array>;

// Where a result goes: into `out`, or else into a new array of `dtype`.
struct Destination {
  const OptionalArray& out;
  nb::handle dtype = nb::none();
};

// The first operand decides the library and the device. Operands live as long as the call.
class Call {
 public:
  Operand& Input(const char* name, const OptionalArray& array);
  // An array that the kernel writes to.
  Operand& Output(const char* name, const OptionalArray& array);
  Operand& Output(const char* name, const OptionalArray& array, const Shape& shape);
  // The same, but allocated if the caller gave none; by default with the type of `like`.
  Operand& Result(const char* name, Destination destination, const Shape& shape,
                  const Operand& like);
  // Dense fp32 values.
  static float* Floats(Operand& operand);

  // Runs kKernel(context, arguments...) without the GIL, and completes the outputs.
  template <auto kKernel, class... Arguments>
  void Run(Arguments... arguments) {
#if SOFTHALF_WITH_CUDA
    if (!IsOnHost()) {
      cuda::Enqueue(cuda::kTwin<kKernel>, Gpu(), arguments...);
      return CompleteOutputs();
    }
#endif
    Require(IsOnHost(), operands_[0].name(), "is on a GPU, but softhalf was built without CUDA");
    softhalf_context context = softhalf_context_defaults();
    const std::shared_ptr<void> threads = library_->LendThreads(context);
    LendWorkspace(context);
    {
      const nb::gil_scoped_release unlocked;
      Check(kKernel(&context, arguments...));
    }
    CompleteOutputs();
  }

  // After a kernel that takes indices. A GPU finds a bad one only as it runs, so this waits.
  void CheckIndices() const;
  bool IsOnHost() const { return operands_[0].device() == kHost; }

 private:
  enum Role { kInput, kCallersOutput, kNewOutput };
  static constexpr size_t kMostOperands = 12;

  Operand& Add(const char* name, const nb::object& array, Role role);
  void CompleteOutputs() const;
#if SOFTHALF_WITH_CUDA
  softhalf_gpu* Gpu() const {
    return cuda::Handle(operands_[0].device(), library_->Stream(operands_[0].device()));
  }
#endif

  const Library* library_ = nullptr;
  std::array<Operand, kMostOperands> operands_;
  std::array<Role, kMostOperands> roles_ = {};
  size_t count_ = 0;
  Operand absent_;
};

inline Array Returned(const Operand& output) { return nb::borrow<Array>(output.array()); }

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_CALL_H_
