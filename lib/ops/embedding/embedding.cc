// The backward pass gives each task a range of the table's entries. The task sorts the tokens that
// name them, as many at a time as its memory holds, and sums each entry's rows in token order. If
// the table is small beside the tokens, it keeps running sums for a window of entries instead.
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

// The floats for an entry in a window: its sums, and whether it has any.
constexpr size_t WindowFloats(size_t cols) {
  return ColumnBlock::kFloatsPerColumn * RoundUp(cols, kLanes) + 1;
}

// Each window reads all indices, which is much quicker than sorting them. So its time is linear in
// the tokens. Wide rows hide the sorting, while their sums would not stay in the cache.
bool TakesWindows(const softhalf_embedding_args& args, size_t floats) {
  const size_t tokens = args.y.batch * args.y.rows, cols = args.table.cols;
  if (SOFTHALF_COMPACT || args.table.rows / 4 > tokens ||
      cols > (tokens > floats ? floats / 4 : 256))
    return false;
  return DivideUp(args.table.rows, floats / WindowFloats(cols) + 1) <= Max(32, tokens / 1024) &&
         WindowFloats(cols) <= floats;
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
        block.Add(RowGroup{RowAt(args.y, token_at(i)), 1}.Of(args.y, dy, span.col), 1);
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

  void WriteWindow(Range entries, float* memory) const {
    const size_t cols = args.table.cols, pitch = WindowFloats(cols) - 1;
    char* const is_named = reinterpret_cast<char*>(memory + Count(entries) * pitch);
    const Watch watch(kVectorsFlush);
    for (bool slow = false;; slow = true) {
      __builtin_memset(is_named, 0, Count(entries));
      ForEachGroup(args.y, {0, tokens.count}, SIZE_MAX, [&](const RowGroup& group) {
        const Grid<const void> rows = group.Of(args.y, dy);
        for (size_t i = 0; i < group.rows; ++i) {
          const size_t place = tokens.Entry(group.first.flat + i) - entries.begin;
          if (place >= Count(entries)) continue;
          ColumnBlock block(memory + place * pitch, cols, slow);
          if (is_named[place] == 0) block.Clear();
          is_named[place] = 1;
          block.Add(rows.From(i, 0), 1);
        }
      });
      if (!watch.Tripped() || slow) break;
    }
    for (size_t entry = entries.begin, place = 0; entry < entries.end; ++entry, ++place) {
      is_named[place] != 0
          ? ColumnBlock(memory + place * pitch, cols, false).Write(RowOfTable(entry))
          : Clear({entry, entry + 1});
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
  const bool moves_bytes = args.table.dtype == args.y.dtype && !Flushes(args.flags);
  const size_t cols = args.y.cols, size = SizeOf(args.table.dtype),
               stride = args.table.row_stride * size;
  ShareRowRanges(context, args.y, [&](Range rows) {
    ForEachGroup(args.y, rows, SIZE_MAX, [&](const RowGroup& group) {
      const Grid<void> y = group.Of(args.y, call.y);
      for (size_t i = 0; i < group.rows; ++i) {
        const size_t entry = tokens.Entry(group.first.flat + i);
        const Target target = {y.dtype, y.From(i, 0).data, 0, args.flags};
        if (entry == Tokens::kIgnored) {
          ClearSpan(target, cols);
          continue;
        }
        const char* const row = static_cast<const char*>(call.table) + entry * stride;
        moves_bytes ? static_cast<void>(__builtin_memcpy(target.data, row, cols * size))
                    : CopySpan({args.table.dtype, row, 0}, target, cols);
      }
    });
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
    const Range entries = Partition(args.table.rows, tasks, task);
    if (TakesWindows(args, scratch.floats)) {
      return ForEachPiece(entries, scratch.floats / WindowFloats(args.table.cols),
                          [&](Range window) { backward.WriteWindow(window, scratch.data); });
    }
    backward.Write(TokenOrder(tokens, {scratch.data + sum_floats, scratch.floats - sum_floats}),
                   entries);
  });
}

template <>
softhalf_workspace_size Workspace<op::EmbeddingBackward>(const softhalf_embedding_args& args,
                                                         size_t threads) {
  const size_t sums = SumFloats(args.table.cols);
  const size_t slots = Min(args.y.batch * args.y.rows, kMaxScratchFloats);
  const size_t tasks = BackwardTasks(args, threads);
  if (!TakesWindows(args, kMaxScratchFloats))
    return {0, WorkspaceBytes(tasks, sums + Max(sums, slots))};
  const size_t floats = WindowFloats(args.table.cols);
  return {0,
          WorkspaceBytes(
              tasks, Min(DivideUp(args.table.rows, tasks), kMaxScratchFloats / floats) * floats)};
}

}  // namespace softhalf::SOFTHALF_LEVEL
