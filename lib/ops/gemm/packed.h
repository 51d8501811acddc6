// The form of packed weights: this header, then the groups of columns of each matrix.
#ifndef SOFTHALF_OPS_GEMM_PACKED_H_
#define SOFTHALF_OPS_GEMM_PACKED_H_

#include "core/operands.h"
#include "simd/packed_form.h"

namespace softhalf::op {

constexpr size_t kPackedHeaderBytes = 64;

struct PackedHeader {
  uint32_t magic;  // reads differently in the other byte order
  uint32_t version;
  uint64_t dtype, batch, rows, cols;
};

static inline PackedHeader HeaderFor(const softhalf_layout& layout) {
  return {0x53485057,
          SOFTHALF_VERSION_MAJOR << 20 | SOFTHALF_VERSION_MINOR << 10 | SOFTHALF_VERSION_PATCH,
          static_cast<uint64_t>(layout.dtype),
          layout.batch,
          layout.rows,
          layout.cols};
}

// For a B whose dtype is checked.
static inline softhalf_status PackedBytes(const softhalf_layout& layout, size_t* bytes) {
  size_t size = layout.cols / kGroupLines + (layout.cols % kGroupLines != 0 ? 1 : 0);
  const bool overflows =
      __builtin_mul_overflow(size, kGroupLines * softhalf_dtype_size(layout.dtype), &size) ||
      __builtin_mul_overflow(size, layout.rows, &size) ||
      __builtin_mul_overflow(size, layout.batch, &size) || size > PTRDIFF_MAX - kPackedHeaderBytes;
  SOFTHALF_REQUIRE(!overflows || IsEmpty(layout), SOFTHALF_TOO_LARGE,
                   "b: when packed, is larger than the address space");
  *bytes = kPackedHeaderBytes + (IsEmpty(layout) ? 0 : size);
  return kOk;
}

// Whether `packed` was made by this version, from a B with this dtype and these sizes.
static inline softhalf_status CheckPackedHeader(const softhalf_layout& layout, const void* packed) {
  const PackedHeader wanted = HeaderFor(layout);
  PackedHeader found;
  memcpy(&found, packed, sizeof found);
  SOFTHALF_REQUIRE(found.magic == wanted.magic && found.version == wanted.version,
                   SOFTHALF_BAD_VALUE, "b: was not packed by this version of softhalf_pack");
  SOFTHALF_REQUIRE(found.dtype == wanted.dtype && found.batch == wanted.batch &&
                       found.rows == wanted.rows && found.cols == wanted.cols,
                   SOFTHALF_BAD_SHAPE, "b: was packed with another dtype or other sizes");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_GEMM_PACKED_H_
