#include "core/tensors.h"

namespace softhalf {
namespace {

struct Axis {
  size_t size, stride;
};

// Finds the cover of a tensor that is not empty. Returns whether its strides nest.
bool Cover(const softhalf_tensor& tensor, softhalf_layout& cover) {
  Axis sorted[SOFTHALF_MAX_RANK];  // by rising stride
  size_t count = 0;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.sizes[axis] == 1) continue;
    size_t i = count++;
    for (; i > 0 && sorted[i - 1].stride > tensor.strides[axis]; --i) sorted[i] = sorted[i - 1];
    sorted[i] = {tensor.sizes[axis], tensor.strides[axis]};
  }
  // The last two axes with gaps become the rows and the batch, and all below them the columns.
  Axis rows = {1, 0}, batch = {1, 0};
  size_t cols = 1, span = 1;
  bool nests = true;
  for (size_t i = 0; i < count; ++i) {
    const Axis axis = sorted[i];
    nests &= axis.stride >= span;
    span = Saturated(axis.size - 1, axis.stride, span);
    if (batch.size == 1 && axis.stride == cols) {
      cols = span;
    } else if (batch.size > 1 && axis.stride == Saturated(batch.size, batch.stride)) {
      batch.size *= axis.size;
    } else {
      cols = Saturated(rows.size - 1, rows.stride, cols);
      rows = batch;
      batch = axis;
    }
  }
  cover = {tensor.dtype, batch.size, rows.size, cols, batch.stride, rows.stride, 1};
  if (!nests || span > PTRDIFF_MAX) cover = {tensor.dtype, 1, 1, span, 0, 0, 1};
  return nests || span > PTRDIFF_MAX;
}

}  // namespace

size_t CountOf(const softhalf_tensor& tensor, uint32_t axes) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if ((axes >> axis & 1) != 0) count = Saturated(count, tensor.sizes[axis]);
  }
  return count;
}

softhalf_status DescribeTensor(const softhalf_tensor& tensor, const char* const (&rules)[3],
                               TensorCover& cover, Operand& operand) {
  cover = {softhalf_matrix(tensor.dtype, 0, 0), *operand.role};
  operand.role = &cover.role;
  SOFTHALF_TRY(operand.Describe(cover.layout));
  if (IsAbsent(tensor)) return kOk;
  if (tensor.rank > SOFTHALF_MAX_RANK) return {SOFTHALF_BAD_SHAPE, rules[0]};
  if (IsMarkedPacked(tensor)) return {SOFTHALF_BAD_STRIDE, rules[1]};
  const size_t count = CountOf(tensor);
  if (count == 0) return kOk;
  // Strides of 0 could give it more elements than an index can count.
  if (count > PTRDIFF_MAX) return operand.Describe(tensor.dtype, count);
  if (!Cover(tensor, cover.layout) && (cover.role.traits & kOutput) != 0)
    return {SOFTHALF_BAD_STRIDE, rules[2]};
  return operand.Describe(cover.layout);
}

void RestrictInPlace(const softhalf_tensor& input, const softhalf_tensor& output,
                     TensorCover& cover) {
  if (IsAbsent(input) || IsAbsent(output)) return;
  bool coincide = CountOf(input) == CountOf(output);
  for (size_t i = 1; coincide && i <= input.rank; ++i) {
    coincide = input.sizes[input.rank - i] == 1 ||
               input.strides[input.rank - i] == output.strides[output.rank - i];
  }
  if (!coincide) cover.role.traits = static_cast<unsigned short>(cover.role.traits & ~kInPlace);
}

bool SameShape(const softhalf_tensor& a, const softhalf_tensor& b) {
  bool is_same = a.rank == b.rank;
  for (size_t axis = 0; is_same && axis < a.rank; ++axis) is_same = a.sizes[axis] == b.sizes[axis];
  return is_same;
}

bool Broadcasts(const softhalf_tensor& tensor, const softhalf_tensor& to) {
  bool fits = tensor.rank <= to.rank;
  for (size_t i = 1; fits && i <= tensor.rank; ++i)
    fits = Broadcasts(tensor.sizes[tensor.rank - i], to.sizes[to.rank - i]);
  return fits;
}

}  // namespace softhalf
