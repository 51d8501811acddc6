#include "reference/elements.h"
#include "reference/reference.h"

namespace reference {

void Gemm(const softhalf_gemm_args& args, const void* a, const void* b, const void* bias, void* c,
          softhalf_function function) {
  const size_t depth = args.alpha == 0 ? 0 : args.a.cols;
  ForEachRow(args.c, [&](size_t matrix, size_t i) {
    for (size_t j = 0; j < args.c.cols; ++j) {
      float total = 0;
      for (size_t first = 0; first < depth; first += SPEC_GEMM_RUN) {
        float run = 0;
        for (size_t k = first; k < depth && k < first + SPEC_GEMM_RUN; ++k) {
          run += Get(args.a, a, matrix, i, k) * Get(args.b, b, matrix, k, j);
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
        Activation(one, &result, nullptr, &result);
      }
      Put(args.c, c, matrix, i, j, Flushed(args.flags, result));
    }
  });
}

}  // namespace reference
