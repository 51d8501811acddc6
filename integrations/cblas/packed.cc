// MKL's products with packed operands.
//
// The core packs one factor of a product. That is given to the left one of the column-major
// product, where a layer's weights are: a row-major B, or a column-major A. The right one is only
// copied. Either follows a Header.
#include "product.h"
#include "softhalf/tensor.h"

namespace softhalf::cblas {
namespace {

constexpr size_t kHeaderBytes = 64;  // which keeps the data as aligned as the caller's buffer

// What a packed operand is, as a factor of the column-major product.
struct Identity {
  static Identity Of(softhalf_dtype dtype, bool is_left, blasint lines, blasint depth) {
    constexpr int64_t kMagic = 0x5348424C41535041;
    return {kMagic, dtype, is_left, lines, depth};
  }

  int64_t magic, dtype, is_left, lines, depth;
};

struct Header {
  Identity identity;
  float alpha;
};
static_assert(sizeof(Header) <= kHeaderBytes);

bool IsIdentifier(CBLAS_IDENTIFIER which) { return which == CblasAMatrix || which == CblasBMatrix; }

// For m, n and k, from this position on.
bool CheckSizes(const char* name, blasint first, blasint m, blasint n, blasint k) {
  return Require(m >= 0, name, first) && Require(n >= 0, name, first + 1) &&
         Require(k >= 0, name, first + 2);
}

// The core's packed form is never smaller than a copy.
softhalf_status DataBytes(blasint lines, blasint depth, size_t* bytes) {
  const softhalf_layout layout = ColumnMajor(SOFTHALF_BF16, depth, lines, depth);
  return softhalf_packed_size(&layout, bytes);
}

size_t PackedSize(const char* name, CBLAS_IDENTIFIER which, blasint m, blasint n, blasint k) {
  size_t bytes = 0;
  const bool is_valid =
      Require(IsIdentifier(which), name, 1) && CheckSizes(name, 2, m, n, k) &&
      Require(DataBytes(which == CblasAMatrix ? m : n, k, &bytes).code == SOFTHALF_OK, name,
              kNoPosition);
  return is_valid ? kHeaderBytes + bytes : 0;
}

softhalf_status CopyToColumns(const softhalf_layout& layout, const void* from, void* to) {
  const size_t sizes[] = {layout.cols, layout.rows};
  const softhalf_tensor dense = softhalf_dense(SOFTHALF_UINT16, 2, sizes);
  softhalf_copy_args args = softhalf_copy_defaults(dense, dense);
  args.x.strides[0] = layout.col_stride;
  args.x.strides[1] = layout.row_stride;
  return softhalf_copy(nullptr, &args, from, to);
}

// `position` is that of the source. Its leading dimension and the destination follow it.
void Pack(const char* name, softhalf_dtype dtype, blasint position, CBLAS_ORDER order,
          CBLAS_IDENTIFIER which, blasint m, blasint n, blasint k, float alpha, Factor source,
          void* packed) {
  if (!IsOrder(order)) return Report(name, kNoPosition);
  if (!IsIdentifier(which)) return Report(name, 1);
  if (!IsTranspose(source.op)) return Report(name, 2);
  if (!CheckSizes(name, 3, m, n, k)) return;
  const bool is_left = (which == CblasAMatrix) == (order == CblasColMajor);
  const bool is_along_k = is_left == Transposes(source.op);
  const blasint lines = which == CblasAMatrix ? m : n;
  if (source.data == nullptr && lines > 0 && k > 0) return Report(name, position);
  if (source.leading < (is_along_k ? k : lines)) return Report(name, position + 1);
  if (packed == nullptr) return Report(name, position + 2);

  const softhalf_layout layout = ColumnMajor(dtype, k, lines, source.leading, !is_along_k);
  void* const data = static_cast<char*>(packed) + kHeaderBytes;
  size_t bytes = 0;
  softhalf_status status = DataBytes(lines, k, &bytes);
  if (status.code == SOFTHALF_OK) {
    status = is_left ? softhalf_pack(nullptr, &layout, source.data, data, bytes)
                     : CopyToColumns(layout, source.data, data);
  }
  if (status.code != SOFTHALF_OK)
    return Report(name, status.code == SOFTHALF_OVERLAP ? position + 2 : kNoPosition);
  const Header header = {Identity::Of(dtype, is_left, lines, k), alpha};
  memcpy(packed, &header, sizeof header);
}

// MKL gives these flags the width of its integers.
Factor FactorOf(blasint op, const void* data, blasint leading) {
  const bool is_known = op >= CblasNoTrans && op <= CblasPacked;
  return {is_known ? static_cast<CBLAS_TRANSPOSE>(op) : 0, data, leading};
}

// Moves a packed factor on to its data, and takes up its alpha. False if it is another operand.
bool Open(const Identity& wanted, Factor& factor, float& alpha) {
  if (factor.data == nullptr) return false;
  Header header;
  memcpy(&header, factor.data, sizeof header);
  if (memcmp(&header.identity, &wanted, sizeof wanted) != 0) return false;
  factor.data = static_cast<const char*>(factor.data) + kHeaderBytes;
  if (header.alpha != 1) alpha *= header.alpha;  // exact, since both are then fp16 values
  return true;
}

void Compute(const Routine& routine, Positions positions, CBLAS_ORDER order, const Product& given) {
  const char* const name = routine.name;
  if (!IsOrder(order)) return Report(name, kNoPosition);
  Product product = given.InColumns(order);
  Factor &a = product.a, &b = product.b;
  const blasint m = product.m, n = product.n, k = product.k;
  const bool a_is_packed = a.op == CblasPacked, b_is_packed = b.op == CblasPacked;
  if (a_is_packed) a = {CblasNoTrans, a.data, m};
  if (b_is_packed) b = {CblasNoTrans, b.data, k};
  if (!product.Check(name, positions)) return;
  if (a_is_packed && !Open(Identity::Of(routine.input, true, m, k), a, product.alpha))
    return Report(name, positions.a);
  if (b_is_packed && !Open(Identity::Of(routine.input, false, n, k), b, product.alpha))
    return Report(name, positions.b);

  // C' = B' * A', since the core's packed factor is its right one.
  const softhalf_gemm_args plain = product.Args(routine);
  softhalf_gemm_args args = plain;
  args.a = softhalf_transposed(plain.b);
  args.b = softhalf_transposed(plain.a);
  args.c = softhalf_transposed(plain.c);
  if (a_is_packed) args.flags = SOFTHALF_PACKED_B;
  Multiply(name, {positions.b, positions.a, positions.c}, args, b.data, a.data, product.c);
}

}  // namespace
}  // namespace softhalf::cblas

using namespace softhalf::cblas;

#define SOFTHALF_DEFINE_PACKED(name, NAME, Input, dtype)                                   \
  SOFTHALF_CBLAS_PACK_GET_SIZE(cblas_##name##_pack_get_size) {                             \
    return PackedSize(#NAME "_PACK_GET_SIZE ", which, m, n, k);                            \
  }                                                                                        \
  SOFTHALF_CBLAS_PACK(cblas_##name##_pack, Input) {                                        \
    Pack(#NAME "_PACK ", dtype, 6, order, which, m, n, k, 1, {trans, source, ld}, packed); \
  }                                                                                        \
  SOFTHALF_CBLAS_COMPUTE(cblas_##name##_compute, Input) {                                  \
    const Factor left = FactorOf(trans_a, a, lda), right = FactorOf(trans_b, b, ldb);      \
    Compute({#NAME "_COMPUTE ", dtype, SOFTHALF_FP32}, kGemmPositions, order,              \
            {m, n, k, alpha, left, right, beta, c, ldc});                                  \
  }

SOFTHALF_DEFINE_PACKED(gemm_bf16bf16f32, GEMM_BF16BF16F32, softhalf_bf16, SOFTHALF_BF16)
SOFTHALF_DEFINE_PACKED(gemm_f16f16f32, GEMM_F16F16F32, softhalf_fp16, SOFTHALF_FP16)

SOFTHALF_CBLAS_PACK_GET_SIZE(cblas_hgemm_pack_get_size) {
  return PackedSize("HGEMM_PACK_GET_SIZE ", which, m, n, k);
}

void cblas_hgemm_pack(CBLAS_ORDER order, CBLAS_IDENTIFIER which, CBLAS_TRANSPOSE trans, blasint m,
                      blasint n, blasint k, softhalf_fp16 alpha, const softhalf_fp16* source,
                      blasint ld, softhalf_fp16* packed) {
  Pack("HGEMM_PACK ", SOFTHALF_FP16, 7, order, which, m, n, k, softhalf_fp16_to_float(alpha),
       {trans, source, ld}, packed);
}

void cblas_hgemm_compute(CBLAS_ORDER order, blasint trans_a, blasint trans_b, blasint m, blasint n,
                         blasint k, const softhalf_fp16* a, blasint lda, const softhalf_fp16* b,
                         blasint ldb, softhalf_fp16 beta, softhalf_fp16* c, blasint ldc) {
  Compute({"HGEMM_COMPUTE ", SOFTHALF_FP16, SOFTHALF_FP16}, {6, 8, 11}, order,
          {m, n, k, 1, FactorOf(trans_a, a, lda), FactorOf(trans_b, b, ldb),
           softhalf_fp16_to_float(beta), c, ldc});
}
