#include "ops/sums/reference.h"

#include "reference/elements.h"

namespace reference {

void row_sums(const softhalf_sums_args& args, const void* x, void* y) {
  ForEachElement(args.y, [&](size_t row, size_t) {
    const auto term = [&](size_t j) { return Rows{args.x, x}(row, j); };
    WriteSum(args.y, y, args.flags, row, 0, RowSum(args.x.cols, term));
  });
}

void column_sums(const softhalf_sums_args& args, const void* x, void* y) {
  const size_t count = args.y.batch == 1 ? args.x.batch * args.x.rows : args.x.rows;
  ForEachElement(args.y, [&](size_t matrix, size_t col) {
    const auto term = [&](size_t i) { return Rows{args.x, x}(matrix * count + i, col); };
    WriteSum(args.y, y, args.flags, matrix, col, ColumnSum(count, term));
  });
}

}  // namespace reference
