// The element types of the format.
#ifndef SOFTHALF_SAFETENSORS_DTYPES_H_
#define SOFTHALF_SAFETENSORS_DTYPES_H_

#include <algorithm>
#include <string_view>

#include "softhalf/layout.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "softhalf::safetensors reads tensors where they lie, so it needs a little-endian CPU"
#endif

namespace softhalf::safetensors {

// No call takes it. SOFTHALF_NONE would pass for an absent operand.
inline constexpr softhalf_dtype kForeignDtype = -1;

struct Dtype {
  size_t alignment() const { return std::max<size_t>(bits / 8, 1); }

  std::string_view name;
  size_t bits;
  softhalf_dtype ours = kForeignDtype;
};

inline constexpr Dtype kDtypes[] = {{"BF16", 16, SOFTHALF_BF16},
                                    {"F16", 16, SOFTHALF_FP16},
                                    {"F32", 32, SOFTHALF_FP32},
                                    {"F64", 64, SOFTHALF_FP64},
                                    {"BOOL", 8, SOFTHALF_BOOL},
                                    {"I8", 8, SOFTHALF_INT8},
                                    {"U8", 8, SOFTHALF_UINT8},
                                    {"I16", 16, SOFTHALF_INT16},
                                    {"U16", 16, SOFTHALF_UINT16},
                                    {"I32", 32, SOFTHALF_INT32},
                                    {"I64", 64, SOFTHALF_INT64},
                                    {"U32", 32},
                                    {"U64", 64},
                                    {"C64", 64},
                                    {"F8_E4M3", 8},
                                    {"F8_E5M2", 8},
                                    {"F8_E8M0", 8},
                                    {"F8_E4M3FNUZ", 8},
                                    {"F8_E5M2FNUZ", 8},
                                    {"F6_E2M3", 6},
                                    {"F6_E3M2", 6},
                                    {"F4", 4}};

// Each gives null if there is none.
inline const Dtype* FindDtype(std::string_view name) {
  for (const Dtype& dtype : kDtypes) {
    if (dtype.name == name) return &dtype;
  }
  return nullptr;
}

inline const Dtype* FindDtype(softhalf_dtype ours) {
  for (const Dtype& dtype : kDtypes) {
    if (dtype.ours == ours && ours != kForeignDtype) return &dtype;
  }
  return nullptr;
}

}  // namespace softhalf::safetensors

#endif  // SOFTHALF_SAFETENSORS_DTYPES_H_
