#include "call.h"

namespace softhalf::python {

Operand& Call::Add(const char* name, const nb::object& array, Role role) {
  const Library* library = AsTorch(array);
  if (library == nullptr) library = AsNumpy(array);
  if (library == nullptr) {
    const std::string rule = ": must be a PyTorch tensor or a NumPy array, not ";
    throw nb::type_error((name + rule + nb::inst_name(array).c_str()).c_str());
  }
  if (role != kNewOutput) library->RefuseAutograd(name, array);
  if (library_ == nullptr) library_ = library;
  roles_.at(count_) = role;
  Operand& operand = operands_[count_++] = Operand(name, *library, array, role != kInput);
  if (library != library_ || operand.device() != operands_[0].device()) {
    throw Error(name,
                std::string("must have the library and the device of ") + operands_[0].name());
  }
  return operand;
}

Operand& Call::Input(const char* name, const OptionalArray& array) {
  return array ? Add(name, *array, kInput) : absent_;
}

Operand& Call::Output(const char* name, const OptionalArray& array) {
  return array ? Add(name, *array, kCallersOutput) : absent_;
}

Operand& Call::Output(const char* name, const OptionalArray& array, const Shape& shape) {
  Operand& operand = Output(name, array);
  operand.RequireShape(shape);
  return operand;
}

Operand& Call::Result(const char* name, Destination destination, const Shape& shape,
                      const Operand& like) {
  const bool has_dtype = !destination.dtype.is_none();
  const softhalf_dtype dtype = has_dtype ? ParseDtype("dtype", destination.dtype) : like.dtype();
  if (!destination.out) return Add(name, library_->Empty(like.array(), shape, dtype), kNewOutput);
  Operand& operand = Output(name, destination.out, shape);
  Require(!has_dtype || operand.dtype() == dtype, name, "does not have the given dtype");
  return operand;
}

float* Call::Floats(Operand& operand) {
  Require(!operand || operand.dtype() == SOFTHALF_FP32, operand.name(), "must be float32");
  operand.Flat();
  return operand.data<float>();
}

void Call::CheckIndices() const {
#if SOFTHALF_WITH_CUDA
  if (!IsOnHost()) Check(softhalf_gpu_finish(Gpu()));
#endif
}

void Call::CompleteOutputs() const {
  for (size_t i = 0; i < count_; ++i) {
    if (roles_[i] != kCallersOutput) continue;
    operands_[i].WriteBack();
    library_->MarkWritten(operands_[i].array());
  }
}

}  // namespace softhalf::python
