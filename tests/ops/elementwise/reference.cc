#include "ops/elementwise/reference.h"

#include "reference/elements.h"

namespace reference {

void Binary(const softhalf_binary_args& args, bool is_product, const void* a, const void* b,
            void* y) {
  ForEachElement(args.a, [&](size_t row, size_t col) {
    const float left = Rows{args.a, a}(row, col);
    const float right = Get(args.b, b, row / args.a.rows, row % args.a.rows, col);
    Write(args.y, y, args.flags, row, col, is_product ? left * right : left + right);
  });
}

void scale(const softhalf_scale_args& args, const void* x, void* y) {
  ForEachElement(args.x, [&](size_t row, size_t col) {
    Write(args.y, y, args.flags, row, col, args.scale * Rows{args.x, x}(row, col));
  });
}

}  // namespace reference
