// The form of packed weights: this header, then the groups of columns of each matrix.
#ifndef SOFTHALF_CHECK_PACKED_H_
#define SOFTHALF_CHECK_PACKED_H_

#include "simd/packed_form.h"
#include "softhalf/layout.h"

namespace softhalf::check {

constexpr size_t kPackedHeaderBytes = 64;

struct PackedHeader {
  uint32_t magic;  // reads differently in the other byte order
  uint32_t version;
  uint64_t dtype, batch, rows, cols;
};

inline PackedHeader HeaderFor(const softhalf_layout& layout) {
  return {0x53485057,
          SOFTHALF_VERSION_MAJOR << 20 | SOFTHALF_VERSION_MINOR << 10 | SOFTHALF_VERSION_PATCH,
          static_cast<uint64_t>(layout.dtype),
          layout.batch,
          layout.rows,
          layout.cols};
}

softhalf_status PackedBytes(const softhalf_layout& layout, size_t* bytes);

// Whether `packed` was made by this version, from a B with this dtype and these sizes.
softhalf_status PackedWeights(const softhalf_layout& layout, const void* packed);

}  // namespace softhalf::check

#endif  // SOFTHALF_CHECK_PACKED_H_
