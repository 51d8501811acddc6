// An array of any rank and strides, as one of the layouts that the C API takes.
#ifndef SOFTHALF_PYTHON_OPERAND_H_
#define SOFTHALF_PYTHON_OPERAND_H_

#include <optional>

#include "library.h"
#include "softhalf/attention.h"

namespace softhalf::python {

// What a kernel allows of a matrix, beyond rows that are contiguous.
enum Freedom : unsigned {
  kRowMajor = 0,
  kEitherMajor = 1 << 0,
  kOneRowServesAll = 1 << 1,
  kOneColumnServesAll = 1 << 2,
  kAnyAlignment = 1 << 3,
};

// Each method that gives a layout describes the array where it lies. Only if the kernel cannot take
// those strides, or that address, does it switch to a dense copy, so ask for data() last. An absent
// operand has null data, and layouts of SOFTHALF_NONE.
class Operand {
 public:
  Operand() = default;
  Operand(const char* name, const Library& library, nb::object array, bool is_output);

  explicit operator bool() const { return library_ != nullptr; }
  const char* name() const { return name_; }
  const nb::object& array() const { return array_; }
  softhalf_dtype dtype() const { return view_.dtype; }
  const Shape& shape() const { return view_.shape; }
  int device() const { return view_.device; }
  size_t count() const;
  template <class T = void>
  T* data() const {
    return static_cast<T*>(view_.data);
  }

  void RequireShape(const Shape& wanted) const;
  bool IsDense() const;

  // All elements as one dense row.
  softhalf_layout Flat();
  // The last two axes as matrices and the others as their batch, after broadcasting to `wanted`.
  softhalf_layout Matrices(const Shape& wanted, unsigned freedom);
  softhalf_layout Matrices(unsigned freedom = kRowMajor) { return Matrices(shape(), freedom); }
  // Four axes, after broadcasting to `wanted`.
  softhalf_heads Heads(const Shape& wanted);
  softhalf_heads Heads() { return Heads(shape()); }

  // For an output: if the kernel wrote to a copy, moves the result to the caller's array.
  void WriteBack() const;

 private:
  struct Axis {
    size_t size, stride;
  };

  std::optional<softhalf_layout> FitMatrices(const Shape& wanted, unsigned freedom) const;
  // Counted from the last axis, which is 0. The stride is 0 where the array is broadcast.
  Axis AxisFromEnd(const Shape& wanted, size_t index) const;
  void RequireBroadcast(const Shape& wanted) const;
  void SwitchToCopy(const Shape& wanted);

  const char* name_ = "";
  const Library* library_ = nullptr;
  nb::object array_, copy_;
  View view_;
  bool is_output_ = false;
};

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_OPERAND_H_
