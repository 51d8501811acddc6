#include "operand.h"

#include <algorithm>

#include "error.h"

namespace softhalf::python {
namespace {

std::string Text(const Shape& shape) { return nb::str(nb::handle(ToTuple(shape))).c_str(); }

}  // namespace

Operand::Operand(const char* name, const Library& library, nb::object array, bool is_output)
    : name_(name),
      library_(&library),
      array_(std::move(array)),
      view_(library.Describe(name, array_)),
      is_output_(is_output) {
  if (is_output) {
    Require(view_.writable, name, "is read-only");
    for (size_t axis = 0; axis < shape().size(); ++axis) {
      Require(view_.strides[axis] != 0 || shape()[axis] == 1 || count() == 0, name,
              "has elements that share memory");
    }
  }
  if (!view_.addressable) SwitchToCopy(shape());
}

size_t Operand::count() const {
  size_t count = 1;
  for (const size_t size : shape()) count *= size;
  return count;
}

void Operand::RequireShape(const Shape& wanted) const {
  if (*this && shape() != wanted) {
    throw Error(name_, "has the shape " + Text(shape()) + ", but must have " + Text(wanted));
  }
}

void Operand::RequireBroadcast(const Shape& wanted) const {
  const auto serves = [](size_t own, size_t size) { return own == size || own == 1; };
  if (shape().size() > wanted.size() ||
      !std::equal(shape().rbegin(), shape().rend(), wanted.rbegin(), serves)) {
    throw Error(name_,
                "has the shape " + Text(shape()) + ", which does not broadcast to " + Text(wanted));
  }
}

bool Operand::IsDense() const {
  size_t step = 1;
  for (size_t axis = shape().size(); axis-- > 0; step *= shape()[axis]) {
    if (shape()[axis] > 1 && view_.strides[axis] != step) return count() == 0;
  }
  return true;
}

softhalf_layout Operand::Flat() {
  if (!*this) return {};
  if (!IsDense() || !view_.aligned) SwitchToCopy(shape());
  return softhalf_matrix(dtype(), 1, count());
}

Operand::Axis Operand::AxisFromEnd(const Shape& wanted, size_t index) const {
  const size_t rank = shape().size();
  const bool varies = index < rank && shape()[rank - 1 - index] != 1;
  return {index < wanted.size() ? wanted[wanted.size() - 1 - index] : 1,
          varies ? view_.strides[rank - 1 - index] : 0};
}

std::optional<softhalf_layout> Operand::FitMatrices(const Shape& wanted, unsigned freedom) const {
  Axis cols = AxisFromEnd(wanted, 0), rows = AxisFromEnd(wanted, 1), batch = {1, 0};
  bool batch_is_even = true;
  for (size_t index = 2; index < wanted.size(); ++index) {
    const Axis axis = AxisFromEnd(wanted, index);
    if (batch.size == 1) batch.stride = axis.stride;
    if (axis.size > 1 && axis.stride != batch.size * batch.stride) batch_is_even = false;
    batch.size *= axis.size;
  }
  if (batch.size * rows.size * cols.size == 0) {
    return softhalf_matrices(dtype(), batch.size, rows.size, cols.size);
  }
  if ((freedom & kOneRowServesAll) != 0 && rows.stride == 0) rows.size = 1;
  if ((freedom & kOneColumnServesAll) != 0 && cols.stride == 0) cols.size = 1;

  const auto are_lines = [](Axis along, Axis across) {
    return (along.size == 1 || along.stride == 1) &&
           (across.size == 1 || across.stride >= along.size);
  };
  const size_t span = (rows.size - 1) * rows.stride + (cols.size - 1) * cols.stride + 1;
  const bool has_lines =
      are_lines(cols, rows) || ((freedom & kEitherMajor) != 0 && are_lines(rows, cols));
  const bool interleaves = batch.size > 1 && batch.stride < span;
  if (!batch_is_even || !has_lines || (is_output_ && interleaves)) return std::nullopt;
  return softhalf_layout{dtype(),      batch.size,  rows.size,  cols.size,
                         batch.stride, rows.stride, cols.stride};
}

softhalf_layout Operand::Matrices(const Shape& wanted, unsigned freedom) {
  if (!*this) return {};
  RequireBroadcast(wanted);
  if (!view_.aligned && (freedom & kAnyAlignment) == 0) SwitchToCopy(shape());
  std::optional<softhalf_layout> layout;
  while (!(layout = FitMatrices(wanted, freedom))) SwitchToCopy(wanted);  // a dense copy fits
  return *layout;
}

softhalf_heads Operand::Heads(const Shape& wanted) {
  if (!*this) return {};
  Require(wanted.size() == 4, name_, "must have the axes [sequences, heads, tokens, width]");
  RequireBroadcast(wanted);
  if (!view_.aligned) SwitchToCopy(shape());
  if (wanted[3] > 1 && AxisFromEnd(wanted, 0).stride != 1) {
    Shape widened = shape();
    widened.resize(std::max<size_t>(widened.size(), 1));
    widened.back() = wanted[3];
    SwitchToCopy(widened);
  }
  const auto stride = [&](size_t index) { return AxisFromEnd(wanted, index).stride; };
  return {dtype(), wanted[0], wanted[1], wanted[2], wanted[3], stride(3), stride(2), stride(1)};
}

void Operand::SwitchToCopy(const Shape& wanted) {
  copy_ = library_->DenseCopy(array_, wanted);
  view_ = library_->Describe(name_, copy_);
}

void Operand::WriteBack() const {
  if (copy_.is_valid()) library_->Assign(array_, copy_);
}

}  // namespace softhalf::python
