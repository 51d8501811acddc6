#include "check/arguments.h"
#include "check/packed.h"

namespace softhalf::check {
namespace {

constexpr Role kA = SOFTHALF_ROLE("a", kInput);
constexpr Role kB = SOFTHALF_ROLE("b", kInput);
constexpr Role kBias = SOFTHALF_ROLE("bias", kOptional);
constexpr Role kC = SOFTHALF_ROLE("c", kOutput);

}  // namespace

softhalf_status PackedBytes(const softhalf_layout& layout, size_t* bytes) {
  SOFTHALF_TRY(Dtype(kB, layout.dtype));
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

softhalf_status Gemm(const softhalf_gemm_args* args, Operand (&operands)[4]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_PACKED_B | SOFTHALF_FLUSH_TINY);
  const softhalf_layout &a = args->a, &b = args->b, &bias = args->bias, &c = args->c;
  SOFTHALF_TRY(Describe(kA, a, &operands[0]));
  if ((args->flags & SOFTHALF_PACKED_B) != 0) {
    size_t bytes = 0;
    SOFTHALF_TRY(PackedBytes(b, &bytes));
    operands[1] = {&kB, nullptr, b.dtype, bytes};
  } else {
    SOFTHALF_TRY(Describe(kB, b, &operands[1]));
  }
  SOFTHALF_TRY(Describe(kBias, bias, &operands[2]));
  SOFTHALF_TRY(Describe(kC, c, &operands[3]));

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

  if (args->alpha == 0 || a.cols == 0 || IsEmpty(c)) operands[0].bytes = operands[1].bytes = 0;
  if (IsEmpty(c)) operands[2].bytes = 0;
  return kOk;
}

softhalf_status GemmCall(const softhalf_context& context, const softhalf_gemm_args* args,
                         const void* const (&buffers)[4]) {
  Operand operands[4];
  SOFTHALF_TRY(Gemm(args, operands));
  SOFTHALF_TRY(Buffers(context, operands, buffers));
  const bool reads_packed = (args->flags & SOFTHALF_PACKED_B) != 0 && operands[1].bytes > 0;
  return reads_packed ? PackedWeights(args->b, buffers[1]) : kOk;
}

softhalf_status Weights(const softhalf_layout* layout, Operand* operand, size_t* packed_bytes) {
  SOFTHALF_REQUIRE(layout != nullptr, SOFTHALF_NULL_POINTER, "layout: is null");
  SOFTHALF_TRY(Describe(kB, *layout, operand));
  return PackedBytes(*layout, packed_bytes);
}

softhalf_status PackedWeights(const softhalf_layout& layout, const void* packed) {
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

}  // namespace softhalf::check
