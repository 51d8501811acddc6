#include "ops/tensor/reference.h"

#include "reference/tensors.h"

namespace reference {
namespace {

float NumberAt(softhalf_dtype dtype, const void* x, size_t i) {
  if (dtype == SOFTHALF_UINT8) return static_cast<const uint8_t*>(x)[i];
  if (dtype == SOFTHALF_INT8) return static_cast<const int8_t*>(x)[i];
  if (dtype == SOFTHALF_UINT16) return static_cast<const uint16_t*>(x)[i];
  if (dtype == SOFTHALF_INT16) return static_cast<const int16_t*>(x)[i];
  return Get(dtype, x, i);
}

}  // namespace

void copy(const softhalf_copy_args& args, const void* x, void* y) {
  const size_t size = softhalf_dtype_size(args.y.dtype);
  ForEachIndex(args.y, [&](const Indices& at, size_t) {
    const size_t from = OffsetOf(args.x, at, args.y.rank), to = OffsetOf(args.y, at, args.y.rank);
    if (args.x.dtype != args.y.dtype)
      return Put(args.y.dtype, y, to, NumberAt(args.x.dtype, x, from));
    memcpy(static_cast<char*>(y) + to * size, static_cast<const char*>(x) + from * size, size);
  });
}

void pad(const softhalf_pad_args& args, const void* x, void* y) {
  ForEachIndex(args.y, [&](const Indices& at, size_t) {
    Indices from = {};
    bool is_constant = false;
    for (size_t axis = 0; axis < args.y.rank; ++axis) {
      const auto size = static_cast<ptrdiff_t>(args.x.sizes[axis]);
      auto i = static_cast<ptrdiff_t>(at[axis] - args.before[axis]);
      if (i < 0 || i >= size) {
        is_constant = args.padding == SOFTHALF_PAD_CONSTANT;
        if (args.padding == SOFTHALF_PAD_REFLECT) i = i < 0 ? -i : 2 * (size - 1) - i;
        if (args.padding == SOFTHALF_PAD_REPLICATE) i = i < 0 ? 0 : size - 1;
        if (args.padding == SOFTHALF_PAD_CIRCULAR) i = (i + size) % size;
      }
      from[axis] = static_cast<size_t>(i);
    }
    Write(
        args.y, y, 0, at,
        is_constant ? args.value : NumberAt(args.x.dtype, x, OffsetOf(args.x, from, args.x.rank)));
  });
}

}  // namespace reference
