#include "ops/gemm/reference.h"

#include <vector>
#include "ops/activation/reference.h"
#include "reference/elements.h"

namespace reference {
namespace {

// The first `depth` columns of one matrix, row by row.
std::vector<float> Widened(const softhalf_layout& layout, const void* data, size_t matrix,
                           size_t depth) {
  std::vector<float> values(layout.rows * depth);
  for (size_t i = 0; i < layout.rows; ++i) {
    for (size_t k = 0; k < depth; ++k) values[i * depth + k] = Get(layout, data, matrix, i, k);
  }
  return values;
}

}  // namespace

// A `function` of 0 is none.
void gemm_activation(const softhalf_gemm_args& args, softhalf_function function, const void* a,
                     const void* b, const void* bias, void* c) {
  const size_t depth = args.alpha == 0 ? 0 : args.a.cols;
  const bool fused = args.a.dtype != SOFTHALF_FP32 && args.b.dtype != SOFTHALF_FP32;
  std::vector<float> rows, columns;
  ForEachRow(args.c, [&](size_t matrix, size_t i) {
    if (i == 0) {
      rows = Widened(args.a, a, matrix, depth);
      columns = Widened(softhalf_transposed(args.b), b, matrix, depth);
    }
    for (size_t j = 0; j < args.c.cols; ++j) {
      float total = 0;
      for (size_t first = 0; first < depth; first += SPEC_GEMM_RUN) {
        float run = 0;
        for (size_t k = first; k < depth && k < first + SPEC_GEMM_RUN; ++k) {
          run = AddTerm(fused, run, rows[i * depth + k], columns[j * depth + k]);
        }
        total += run;
      }
      float result = 0;
      bool started = false;
      const auto add = [&](float term) {
        result = started ? result + term : term;
        started = true;
      };
      if (depth > 0) add(args.alpha * total);
      if (args.beta != 0) add(args.beta * Get(args.c, c, matrix, i, j));
      if (args.bias.dtype != SOFTHALF_NONE) add(Get(args.bias, bias, matrix, i, j));
      if (function != 0) {
        const auto one =
            softhalf_activation_defaults(function, softhalf_matrix(SOFTHALF_FP32, 1, 1));
        activation(one, &result, nullptr, &result);
      }
      Put(args.c, c, matrix, i, j, Flushed(args.flags, result));
    }
  });
}

void gemm(const softhalf_gemm_args& args, const void* a, const void* b, const void* bias, void* c) {
  gemm_activation(args, 0, a, b, bias, c);
}

void pack(const softhalf_layout& layout, const void* b, void* packed, size_t /*packed_bytes*/) {
  memcpy(packed, b, layout.batch * layout.rows * layout.cols * softhalf_dtype_size(layout.dtype));
}

}  // namespace reference
