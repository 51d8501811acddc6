// The rules that every softhalf_tensor operand follows.
#ifndef SOFTHALF_CORE_TENSORS_H_
#define SOFTHALF_CORE_TENSORS_H_

#include "core/op.h"

namespace softhalf {

// What stands for a tensor in the checks of memory.
struct TensorCover {
  softhalf_layout layout;  // covers its elements, and keeps the widest gaps between them
  Role role;
};

// The operation `Buffers`, with a cover for each operand.
template <class Buffers>
struct OnTensors : Buffers {
  struct Operands : Buffers::Operands {
    typename Buffers::template Named<TensorCover> covers;
  };
};

// `rules` has three messages: for the rank, for packed weights, and for an output's strides.
softhalf_status DescribeTensor(const softhalf_tensor& tensor, const char* const (&rules)[3],
                               TensorCover& cover, Operand& operand);

// Forbids working in place on `input`, unless each of its elements lies where that of `output`
// does.
void RestrictInPlace(const softhalf_tensor& input, const softhalf_tensor& output,
                     TensorCover& cover);

bool SameShape(const softhalf_tensor& a, const softhalf_tensor& b);
bool Broadcasts(const softhalf_tensor& tensor, const softhalf_tensor& to);

static inline bool IsAbsent(const softhalf_tensor& tensor) { return tensor.dtype == SOFTHALF_NONE; }

static inline bool IsMarkedPacked(const softhalf_tensor& tensor) {
  return tensor.rank > 0 && tensor.strides[0] == SOFTHALF_PACKED_STRIDE;
}

constexpr uint32_t kAllAxes = (1U << SOFTHALF_MAX_RANK) - 1;
constexpr uint32_t kSpatialAxes = kAllAxes & ~3U;

// The product of the sizes of those axes whose bits are set, or SIZE_MAX if that overflows.
size_t CountOf(const softhalf_tensor& tensor, uint32_t axes = kAllAxes);

// For Check. Each describes an operand by the tensor of the same name in `args`.
#define SOFTHALF_DESCRIBE_TENSOR(name)                                                           \
  do {                                                                                           \
    static constexpr const char* kRules[] = {                                                    \
        SOFTHALF_TEXT(#name ": rank is above SOFTHALF_MAX_RANK"),                                \
        SOFTHALF_TEXT(#name ": is of packed weights, which serve only in softhalf_convolution"), \
        SOFTHALF_TEXT(#name ": strides must nest, so that no two elements coincide")};           \
    SOFTHALF_TRY(DescribeTensor(args.name, kRules, operands.covers.name, operands.name()));      \
  } while (false)

// `condition` is evaluated only for a valid tensor that is present.
#define SOFTHALF_DESCRIBE_SHAPE(name, condition, shape) \
  SOFTHALF_DESCRIBE_TENSOR(name);                       \
  SOFTHALF_REQUIRE(IsAbsent(args.name) || (condition), SOFTHALF_BAD_SHAPE, #name ": must " shape)

#define SOFTHALF_DESCRIBE_SAME(name, model) \
  SOFTHALF_DESCRIBE_SHAPE(name, SameShape(args.name, args.model), "have the shape of " #model)

#define SOFTHALF_DESCRIBE_VECTOR(name, count, each)                                   \
  SOFTHALF_DESCRIBE_SHAPE(name, args.name.rank == 1 && args.name.sizes[0] == (count), \
                          "have one axis, with an element for each " each)

#define SOFTHALF_DESCRIBE_BROADCAST(name, model) \
  SOFTHALF_DESCRIBE_SHAPE(name, Broadcasts(args.name, args.model), "broadcast to " #model)

// Each input with kInPlace needs this, once both are described.
#define SOFTHALF_IN_PLACE(input, output) \
  RestrictInPlace(args.input, args.output, operands.covers.input)

#define SOFTHALF_REQUIRE_AXIS(tensor)                                \
  SOFTHALF_REQUIRE(args.axis < args.tensor.rank, SOFTHALF_BAD_VALUE, \
                   "axis: must be below the rank of " #tensor)

}  // namespace softhalf

#endif  // SOFTHALF_CORE_TENSORS_H_
