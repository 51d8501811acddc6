// The form of packed weights: this header, then for each group its panels of output channels. A
// panel has a row for each kernel position and input channel, in the order of the sum.
#ifndef SOFTHALF_OPS_CONVOLUTION_PACKED_H_
#define SOFTHALF_OPS_CONVOLUTION_PACKED_H_

#include "core/tensors.h"

namespace softhalf::op {

// What weights are to one direction of a convolution.
struct Filters {
  size_t groups;
  size_t channels, cols;  // the inputs and the outputs of a group
  size_t taps;            // the kernel's positions
};

static inline Filters FiltersOf(const softhalf_tensor& weights, size_t groups, bool transposed) {
  const size_t first = weights.sizes[0] / groups, second = weights.sizes[1];
  return {groups, transposed ? first : second, transposed ? second : first,
          CountOf(weights, kSpatialAxes)};
}

// Whether vectors should take adjacent groups. Packed, all groups then lie side by side.
static inline bool IsDepthwise(const Filters& filters) {
  return filters.channels == 1 && filters.groups > filters.cols;
}

constexpr size_t kPanelCols = 16;

static inline size_t PanelsOf(const Filters& filters) {
  return (filters.cols - 1) / kPanelCols + 1;
}

// The elements after the header, or SIZE_MAX.
static inline size_t PackedCount(const Filters& filters) {
  const bool is_padded = filters.cols > kPanelCols && !IsDepthwise(filters);
  const size_t cols = is_padded ? Saturated(PanelsOf(filters), kPanelCols) : filters.cols;
  return Saturated(Saturated(filters.groups, cols), Saturated(filters.taps, filters.channels));
}

struct FiltersHeader {
  uint32_t magic;  // reads differently in the other byte order
  uint32_t version, dtype, transposed;
  uint64_t groups, channels, cols;
  uint64_t kernel[3];
};

static inline FiltersHeader HeaderFor(const softhalf_convolution_args& args) {
  const bool transposed = (args.flags & SOFTHALF_TRANSPOSED) != 0;
  const Filters filters = FiltersOf(args.weights, args.groups, transposed);
  FiltersHeader header = {
      0x53484356,
      SOFTHALF_VERSION_MAJOR << 20 | SOFTHALF_VERSION_MINOR << 10 | SOFTHALF_VERSION_PATCH,
      static_cast<uint32_t>(args.weights.dtype),
      transposed ? 1U : 0U,
      filters.groups,
      filters.channels,
      filters.cols,
      {}};
  for (size_t axis = 2; axis < args.weights.rank; ++axis)
    header.kernel[axis - 2] = args.weights.sizes[axis];
  return header;
}

static inline softhalf_status CheckHeader(const softhalf_convolution_args& args,
                                          const void* packed) {
  const FiltersHeader wanted = HeaderFor(args);
  FiltersHeader found;
  memcpy(&found, packed, sizeof found);
  bool fits = found.dtype == wanted.dtype && found.transposed == wanted.transposed &&
              found.groups == wanted.groups && found.channels == wanted.channels &&
              found.cols == wanted.cols;
  for (size_t axis = 0; axis < 3; ++axis) fits &= found.kernel[axis] == wanted.kernel[axis];
  SOFTHALF_REQUIRE(found.magic == wanted.magic && found.version == wanted.version,
                   SOFTHALF_BAD_VALUE,
                   "weights: were not packed by this version of softhalf_convolution_pack");
  SOFTHALF_REQUIRE(fits, SOFTHALF_BAD_SHAPE,
                   "weights: were packed with another dtype, shape, direction or number of groups");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_CONVOLUTION_PACKED_H_
