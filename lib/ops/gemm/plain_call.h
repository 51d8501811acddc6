// A shortcut past the rules, for GEMM calls so small that checking them counts.
#ifndef SOFTHALF_OPS_GEMM_PLAIN_CALL_H_
#define SOFTHALF_OPS_GEMM_PLAIN_CALL_H_

#include "core/overlap.h"
#include "ops/gemm/op.h"
#include "simd/compiler.h"

namespace softhalf::op {

// The bytes of one aligned matrix that is neither empty nor huge. For anything else, 0.
static SOFTHALF_INLINE size_t PlainBytes(const softhalf_layout& layout, uintptr_t start) {
  constexpr size_t kMost = SIZE_MAX >> (sizeof(size_t) * 4 + 2);  // so that nothing overflows
  const size_t last_row = layout.rows - 1, last_col = layout.cols - 1;
  if (layout.dtype < SOFTHALF_BF16 || layout.dtype > SOFTHALF_FP32 || layout.batch != 1 ||
      (last_row | last_col | layout.row_stride | layout.col_stride) > kMost) {
    return 0;
  }
  const size_t size = layout.dtype == SOFTHALF_FP32 ? 4 : 2;
  if (start == 0 || (start & (size - 1)) != 0) return 0;
  if (layout.col_stride == 1 && layout.row_stride > last_col)
    return (last_row * layout.row_stride + layout.cols) * size;
  if (layout.row_stride == 1 && layout.col_stride > last_row)
    return (last_col * layout.col_stride + layout.rows) * size;
  return 0;
}

// Whether the call has plain matrices in separate memory, and no flag that needs a check. The rules
// accept every such call, and must judge all others.
static SOFTHALF_INLINE bool IsPlain(const softhalf_context& context, const softhalf_gemm_args* args,
                                    const Gemm& call) {
  if (SOFTHALF_COMPACT || args == nullptr || args->struct_size != sizeof *args ||
      (args->flags & ~softhalf_flags{SOFTHALF_FLUSH_TINY}) != 0) {
    return false;
  }
  const size_t m = args->c.rows, n = args->c.cols;
  if (args->a.rows != m || args->b.rows != args->a.cols || args->b.cols != n) return false;

  const auto is_free = [&](uintptr_t start, size_t bytes) SOFTHALF_INLINE_LAMBDA {
    return start + bytes > start &&
           !Intersect(start, bytes, reinterpret_cast<uintptr_t>(context.workspace),
                      context.workspace_bytes);
  };
  const auto c_start = reinterpret_cast<uintptr_t>(call.c);
  const size_t c_bytes = PlainBytes(args->c, c_start);
  const auto is_input = [&](const softhalf_layout& layout,
                            const void* data) SOFTHALF_INLINE_LAMBDA {
    const auto start = reinterpret_cast<uintptr_t>(data);
    const size_t bytes = PlainBytes(layout, start);
    return is_free(start, bytes) && !Intersect(start, bytes, c_start, c_bytes);
  };
  if (!is_free(c_start, c_bytes) || !is_input(args->a, call.a) || !is_input(args->b, call.b))
    return false;
  if (args->bias.dtype == SOFTHALF_NONE) return call.bias == nullptr;
  return Broadcasts(args->bias.rows, m) && Broadcasts(args->bias.cols, n) &&
         is_input(args->bias, call.bias);
}

static SOFTHALF_INLINE bool IsPlain(const softhalf_context& context, const softhalf_gemm_args* args,
                                    const GemmActivation& call) {
  return IsPlain(context, args, static_cast<const Gemm&>(call));
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_GEMM_PLAIN_CALL_H_
