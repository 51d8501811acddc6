// GEMM and packing: operands and rules.
#ifndef SOFTHALF_OPS_GEMM_OP_H_
#define SOFTHALF_OPS_GEMM_OP_H_

#include "core/op.h"
#include "ops/activation/op.h"
#include "ops/gemm/packed.h"

namespace softhalf::op {

#define SOFTHALF_GEMM_OPERANDS(OPERAND)                                \
  OPERAND(const void, a, SOFTHALF_FLOATS, kEitherMajor)                \
  OPERAND(const void, b, SOFTHALF_FLOATS, kEitherMajor)                \
  OPERAND(const void, bias, SOFTHALF_FLOATS, kEitherMajor | kOptional) \
  OPERAND(void, c, SOFTHALF_FLOATS, kEitherMajor)

struct Gemm {
  using Args = softhalf_gemm_args;
  SOFTHALF_OPERANDS(SOFTHALF_GEMM_OPERANDS);
};

struct GemmActivation : Gemm {
  softhalf_function function;
};

static inline bool IsPacked(const Gemm::Args& args) {
  return (args.flags & SOFTHALF_PACKED_B) != 0;
}

static inline bool ReadsFactors(const Gemm::Args& args) {
  return args.alpha != 0 && args.a.cols != 0 && !IsEmpty(args.c);
}

static inline softhalf_status DescribePacked(const softhalf_layout& layout, Operand& operand) {
  SOFTHALF_TRY(operand.Describe(layout.dtype, 0));
  return PackedBytes(layout, &operand.bytes);
}

static inline softhalf_status Check(const Gemm::Args& args, Gemm::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_PACKED_B | SOFTHALF_FLUSH_TINY);
  const softhalf_layout &a = args.a, &b = args.b, &bias = args.bias, &c = args.c;
  SOFTHALF_DESCRIBE(a);
  SOFTHALF_TRY(IsPacked(args) ? DescribePacked(b, operands.b()) : operands.b().Describe(b));
  SOFTHALF_DESCRIBE(bias);
  SOFTHALF_DESCRIBE(c);

  SOFTHALF_REQUIRE(a.rows == c.rows, SOFTHALF_BAD_SHAPE, "a: must have as many rows as c");
  SOFTHALF_REQUIRE(b.rows == a.cols, SOFTHALF_BAD_SHAPE, "b: must have a row for each column of a");
  SOFTHALF_REQUIRE(b.cols == c.cols, SOFTHALF_BAD_SHAPE, "b: must have as many columns as c");
  SOFTHALF_REQUIRE(Broadcasts(a.batch, c.batch), SOFTHALF_BAD_SHAPE,
                   "a: batch must be 1, or that of c");
  SOFTHALF_REQUIRE(Broadcasts(b.batch, c.batch), SOFTHALF_BAD_SHAPE,
                   "b: batch must be 1, or that of c");
  SOFTHALF_REQUIRE(bias.dtype == SOFTHALF_NONE ||
                       (Broadcasts(bias.batch, c.batch) && Broadcasts(bias.rows, c.rows) &&
                        Broadcasts(bias.cols, c.cols)),
                   SOFTHALF_BAD_SHAPE,
                   "bias: batch, rows and columns must each be 1, or those of c");

  if (!ReadsFactors(args)) operands.a().bytes = operands.b().bytes = 0;
  if (IsEmpty(c)) operands.bias().bytes = 0;
  return kOk;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/, const Gemm::Args& args,
                                        const Gemm& call) {
  return IsPacked(args) && ReadsFactors(args) ? CheckPackedHeader(args.b, call.b) : kOk;
}

static inline softhalf_status CheckData(const softhalf_context& context,
                                        const GemmActivation::Args& args,
                                        const GemmActivation& call) {
  SOFTHALF_TRY(CheckData(context, args, static_cast<const Gemm&>(call)));
  return CheckFunction(call.function);
}

// What softhalf_pack takes in place of a struct.
struct PackArgs {
  size_t struct_size;
  const softhalf_layout* layout;
  size_t packed_bytes;
};

#define SOFTHALF_PACK_OPERANDS(OPERAND)                 \
  OPERAND(const void, b, SOFTHALF_FLOATS, kEitherMajor) \
  OPERAND(void, packed, SOFTHALF_FLOATS, kPlain)

struct Pack {
  using Args = PackArgs;
  SOFTHALF_OPERANDS(SOFTHALF_PACK_OPERANDS);
};

static inline softhalf_status Check(const Pack::Args& args, Pack::Operands& operands) {
  SOFTHALF_REQUIRE(args.layout != nullptr, SOFTHALF_NULL_POINTER, "layout: is null");
  SOFTHALF_TRY(operands.b().Describe(*args.layout));
  SOFTHALF_TRY(DescribePacked(*args.layout, operands.packed()));
  SOFTHALF_REQUIRE(args.packed_bytes >= operands.packed().bytes, SOFTHALF_BAD_VALUE,
                   "packed_bytes: is less than softhalf_packed_size gives");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_GEMM_OP_H_
