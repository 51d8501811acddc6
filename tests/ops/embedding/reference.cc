#include "ops/embedding/reference.h"

#include "reference/elements.h"

namespace reference {

void embedding(const softhalf_embedding_args& args, const void* table, const void* indices,
               void* y) {
  ForEachElement(args.y, [&](size_t row, size_t col) {
    const int64_t index = GetIndex(args.index_dtype, indices, row);
    Write(
        args.y, y, args.flags, row, col,
        index == args.ignore_index ? 0 : Rows{args.table, table}(static_cast<size_t>(index), col));
  });
}

void embedding_backward(const softhalf_embedding_args& args, const void* dy, const void* indices,
                        void* dtable) {
  const Rows arriving = {args.y, dy};
  ForEachElement(args.table, [&](size_t entry, size_t col) {
    spec_sum sum = {};
    bool named = false;
    for (size_t row = 0; row < arriving.count(); ++row) {
      const int64_t index = GetIndex(args.index_dtype, indices, row);
      if (index == args.ignore_index || static_cast<size_t>(index) != entry) continue;
      sum = spec_sum_add(sum, arriving(row, col));
      named = true;
    }
    if (named || (args.flags & SOFTHALF_ACCUMULATE) == 0) {
      WriteSum(args.table, dtable, args.flags, entry, col, spec_sum_result(sum));
    }
  });
}

}  // namespace reference
