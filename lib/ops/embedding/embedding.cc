// The backward pass gives each task a range of the table's entries. The task sorts the tokens that
// name them, as many at a time as its memory holds, and sums each entry's rows in token order.
#include "loops/column_block.h"
#include "ops/embedding/token_order.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

SOFTHALF_INLINE Tokens TokensOf(const softhalf_embedding_args& args, const void* indices) {
  return {args.index_dtype, indices, args.y.batch * args.y.rows, args.ignore_index};
}

// The floats that sum a whole row at once.
constexpr size_t SumFloats(size_t cols) {
  return RoundUp(ColumnBlock::kFloatsPerColumn * Min(cols, kMaxScratchFloats), kLineFloats);
}

size_t BackwardTasks(const softhalf_embedding_args& args, size_t threads) {
  const size_t rows = Max(args.table.rows, args.y.batch * args.y.rows);
  return TaskCount(Min(threads, args.table.rows), rows,
                   DivideUp(kElementsPerTask, args.table.cols));
}

struct Backward {
  SOFTHALF_INLINE Target RowOfTable(size_t entry) const {
    return {args.table.dtype, RowOf(args.table, dtable, {0, entry, entry}), 0, args.flags};
  }

  // Sums the rows of those of token_at(0) to token_at(count - 1) that name `entry`.
  template <class TokenAt>
  SOFTHALF_INLINE void Sum(size_t entry, size_t count, const TokenAt& token_at) const {
    SumColumns(sums, {0, args.table.cols}, RowOfTable(entry), [&](ColumnBlock& block, Span span) {
      for (size_t i = 0; i < count; ++i) {
        if (tokens.Entry(token_at(i)) != entry) continue;
        span.row = RowAt(args.y, token_at(i));
        block.Add(span.Of(args.y, dy));
      }
    });
  }

  void Clear(Range entries) const {
    if ((args.flags & SOFTHALF_ACCUMULATE) != 0) return;
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      ClearSpan(RowOfTable(entry), args.table.cols);
    }
  }

  // Writes entries all of whose tokens are in `order`.
  void WriteSorted(const TokenOrder& order, Range entries) const {
    for (size_t first = 0, end = 0; first < order.size(); first = end) {
      const size_t entry = tokens.Entry(order[first]);
      if (entry >= entries.end) break;
      while (end < order.size() && tokens.Entry(order[end]) == entry) ++end;
      Clear({entries.begin, entry});
      Sum(entry, end - first, [&](size_t i) { return order[first + i]; });
      entries.begin = entry + 1;
    }
    Clear(entries);
  }

  void Write(TokenOrder order, Range entries) const {
    while (entries.begin < entries.end) {
      const size_t complete = order.Select(entries);
      if (complete > entries.begin) {
        WriteSorted(order, {entries.begin, complete});
        entries.begin = complete;
      } else {
        // This entry alone has more tokens than fit, so searching all for them is cheap enough.
        Sum(entries.begin++, tokens.count, [](size_t i) { return i; });
      }
    }
  }

  const softhalf_embedding_args& args;
  Tokens tokens;
  const void* dy;
  void* dtable;
  Scratch sums;
};

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_embedding_args& args,
             const op::Embedding& call) {
  const Tokens tokens = TokensOf(args, call.indices);
  ShareRows(context, args.y, [&](const Span& row) {
    const size_t entry = tokens.Entry(row.row.flat);
    const Target target = row.Of(args.y, call.y, args.flags);
    if (entry == Tokens::kIgnored) return ClearSpan(target, row.count);
    CopySpan({args.table.dtype, RowOf(args.table, call.table, {0, entry, entry}), 0}, target,
             row.count);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_embedding_args& args,
             const op::EmbeddingBackward& call) {
  static_assert(port::kTuning.stack_floats >= 2 * kLineFloats);
  const Tokens tokens = TokensOf(args, call.indices);
  const size_t tasks = BackwardTasks(args, context.threads);
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    const Scratch scratch = memory.Get(context, tasks, task);
    const size_t sum_floats =
        Min(SumFloats(args.table.cols), RoundDown(scratch.floats / 2, kLineFloats));
    const Backward backward = {args, tokens, call.dy, call.dtable, {scratch.data, sum_floats}};
    backward.Write(TokenOrder(tokens, {scratch.data + sum_floats, scratch.floats - sum_floats}),
                   Partition(args.table.rows, tasks, task));
  });
}

template <>
softhalf_workspace_size Workspace<op::EmbeddingBackward>(const softhalf_embedding_args& args,
                                                         size_t threads) {
  const size_t sums = SumFloats(args.table.cols);
  const size_t slots = Min(args.y.batch * args.y.rows, kMaxScratchFloats);
  return {0, WorkspaceBytes(BackwardTasks(args, threads), sums + Max(sums, slots))};
}

}  // namespace softhalf::SOFTHALF_LEVEL
