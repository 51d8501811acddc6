// GEMM: turns a call into products, shares them among tasks, and picks a path for each.
#include "ops/gemm/one_row.h"
#include "ops/gemm/product.h"
#include "ops/gemm/tiny.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

static_assert(kRun == SOFTHALF_GEMM_RUN);

// Fewer multiply-adds than this do not repay waking a thread.
constexpr size_t kProductsPerTask = size_t{1} << 20;
// Below this many rows, reading B costs more than multiplying by it.
constexpr size_t kBandwidthRows = 8;
constexpr bool kHasVectors = kLanes > 1 && !SOFTHALF_COMPACT;

// A dimension of size 1 may have any stride; give it one that suits the paths.
GemmOperand MakeOperand(const void* data, softhalf_dtype dtype, size_t lines, size_t line_stride,
                        size_t depth, size_t k_stride) {
  if (lines == 1) line_stride = 1;
  if (depth == 1) k_stride = line_stride == 1 ? 0 : 1;
  return {data, dtype, line_stride, k_stride, kGroupLines * line_stride};
}

template <class Void>
Matrix<Void> MakeMatrix(Void* data, const softhalf_layout& layout, size_t lone_stride) {
  return {data, layout.dtype, layout.rows == 1 ? lone_stride : layout.row_stride,
          layout.cols == 1 ? lone_stride : layout.col_stride};
}

template <class T>
SOFTHALF_INLINE void Swap(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

// Products commute, so C' = B' * A' has the same bits.
void Transpose(Batch& batch) {
  Product& product = batch.first;
  Swap(product.m, product.n);
  Swap(product.a, product.b);
  Swap(batch.a_stride, batch.b_stride);
  Swap(product.c.row_stride, product.c.col_stride);
  Swap(product.bias.row_stride, product.bias.col_stride);
}

// Products that share B, and whose rows continue each other, are one taller product.
void MergeIntoRows(Batch& batch) {
  Product& product = batch.first;
  if (batch.count == 1 || batch.b_stride != 0) return;
  if (product.m == 1 && (product.a.k_stride == 1 || batch.a_stride == 1)) {
    product.a.line_stride = batch.a_stride;
    product.a.group_stride = kGroupLines * batch.a_stride;
    product.c.row_stride = batch.c_stride;
    product.bias.row_stride = batch.bias_stride;
  }
  if (batch.a_stride == product.m * product.a.line_stride &&
      batch.c_stride == product.m * product.c.row_stride &&
      batch.bias_stride == product.m * product.bias.row_stride) {
    product.m *= batch.count;
    batch.count = 1;
  }
}

SOFTHALF_INLINE size_t BatchStride(const softhalf_layout& layout) {
  return layout.batch == 1 ? 0 : layout.batch_stride;
}

SOFTHALF_INLINE void MakeBatch(const softhalf_gemm_args& args, const op::Gemm& buffers,
                               Batch& batch) {
  const softhalf_layout &a = args.a, &b = args.b, &c = args.c;
  Product& product = batch.first;
  product.m = c.rows;
  product.n = c.cols;
  product.k = args.alpha == 0 ? 0 : a.cols;
  product.a = MakeOperand(buffers.a, a.dtype, a.rows, a.row_stride, a.cols, a.col_stride);
  product.b = MakeOperand(buffers.b, b.dtype, b.cols, b.col_stride, b.rows, b.row_stride);
  product.c = MakeMatrix(buffers.c, c, 1);
  product.bias = {};
  product.alpha = args.alpha;
  product.beta = args.beta;
  product.exact = a.dtype != SOFTHALF_FP32 && b.dtype != SOFTHALF_FP32;
  product.fused = kHasFma && product.exact;
  product.packed = (args.flags & SOFTHALF_PACKED_B) != 0;
  product.flush_tiny = Flushes(args.flags);
  batch.count = c.batch;
  batch.a_stride = BatchStride(a);
  batch.b_stride = BatchStride(b);
  batch.c_stride = BatchStride(c);
  batch.bias_stride = 0;
  if (args.bias.dtype != SOFTHALF_NONE) {
    product.bias = MakeMatrix(buffers.bias, args.bias, 0);
    batch.bias_stride = BatchStride(args.bias);
  }
  if (product.packed) {
    const char* const packed = static_cast<const char*>(buffers.b);
    product.b = {packed == nullptr ? nullptr : packed + op::kPackedHeaderBytes, b.dtype, 1,
                 kGroupLines, kGroupLines * b.rows};
    batch.b_stride = b.batch == 1 ? 0 : RoundUp(b.cols, kGroupLines) * b.rows;
  }
  if (SOFTHALF_COMPACT) return;
  MergeIntoRows(batch);
  // The paths want a skinny side to be the rows, and failing that, contiguous rows of C.
  const bool skinny = Min(product.m, product.n) <= kBandwidthRows;
  const bool transpose = skinny && Max(product.m, product.n) > kBandwidthRows
                             ? product.n < product.m
                             : product.c.col_stride != 1;
  if (transpose && !product.packed) Transpose(batch);
}

// Each product is cut into row_parts x col_parts pieces, and each task takes consecutive pieces.
struct Split {
  size_t tasks, row_parts, col_parts;
};

Split ChooseSplit(const Batch& batch, size_t threads) {
  const Product& product = batch.first;
  if (threads == 1) return {1, 1, 1};
  const size_t cost = DivideUp(kBandwidthRows, product.m) * Min(product.k + 16, kProductsPerTask);
  const size_t tasks =
      TaskCount(threads, batch.count * product.m * product.n, DivideUp(kProductsPerTask, cost));
  // The fewest parts that give every task the same number of pieces, or nearly so.
  size_t parts = 1;
  while (batch.count < 8 * tasks && batch.count * parts % tasks != 0) ++parts;
  // Each part widens its own rows of A and columns of B, so square parts are cheapest.
  const size_t max_col_parts = DivideUp(product.n, kGroupLines);
  Split best = {tasks, parts, 1};
  for (size_t col_parts = 2; col_parts <= Min(parts, max_col_parts); ++col_parts) {
    if (parts % col_parts != 0) continue;
    const size_t row_parts = parts / col_parts;
    if (product.m / row_parts + product.n / col_parts <=
        product.m / best.row_parts + product.n / best.col_parts) {
      best = {tasks, row_parts, col_parts};
    }
  }
  return best;
}

// The sizes of a piece, and where it starts.
Block PieceOf(const Product& product, const Split& split, size_t part) {
  const Range rows = Partition(product.m, split.row_parts, part / split.col_parts);
  const Range cols = Partition(product.n, split.col_parts, part % split.col_parts, kGroupLines);
  return {rows.begin, rows.end - rows.begin, cols.begin, cols.end - cols.begin};
}

SOFTHALF_INLINE void Restrict(const Batch& batch, size_t index, const Block& block,
                              Product& piece) {
  const Product& first = batch.first;
  piece.m = block.rows;
  piece.n = block.cols;
  piece.c.data = At(first.c.dtype, first.c.Element(block.row, block.col), index * batch.c_stride);
  if (first.bias.data != nullptr)
    piece.bias.data =
        At(first.bias.dtype, first.bias.Element(block.row, block.col), index * batch.bias_stride);
  if (first.k > 0) {
    piece.a.data = At(first.a.dtype, first.a.Element(block.row, 0), index * batch.a_stride);
    piece.b.data = At(first.b.dtype, first.b.Element(block.col, 0), index * batch.b_stride);
  }
}

// Widening B into panels pays once enough rows share it. Transposing it is dearer, so pays sooner.
bool WantsPanels(const Product& product) {
  const Tuning& tuning = port::kTuning;
  return product.m >
         (product.b.k_stride == 1 ? tuning.transposing_sweep_rows : 4 * tuning.sweep_rows);
}

// Streaming transposes A and C in place of B, so B must be much the largest. A port's own 16-bit
// micro-kernel takes over sooner.
bool WantsStreaming(const Product& product) {
  const bool has_own = kExists<GemmKernels::Bf16Microkernel> && product.a.dtype == SOFTHALF_BF16 &&
                       product.b.dtype == SOFTHALF_BF16;
  return product.m <= (has_own ? 0 : port::kTuning.streamed_rows) && product.fused &&
         product.b.k_stride == 1 && WantsPanels(product) &&
         Min(product.n / 4, product.k) >= 2 * product.m;
}

SOFTHALF_NOINLINE void Multiply(const Product& product, const softhalf_context& context,
                                size_t tasks, size_t task) {
  if (product.m == 0 || product.n == 0) return;
  if (product.k == 0) return Finish(product, {0, product.m, 0, product.n}, nullptr, 0);
  if (kExists<GemmKernels::Gemv> && MultiplyByGemv(product)) return;
  if constexpr (SOFTHALF_COMPACT && !kHasMicrokernel) return MultiplyCompact(product);
  TaskMemory memory;
  const Scratch scratch = memory.Get(context, tasks, task);
  if (kHasVectors && (MultiplyDirect(product, scratch) || MultiplyNarrow(product, scratch) ||
                      MultiplyAcrossRuns(product, scratch) || MultiplyOneRow(product, scratch)))
    return;
  if (!SOFTHALF_COMPACT && WantsStreaming(product) && MultiplyStreamed(product, scratch)) return;
  if (WantsPanels(product) && MultiplyBlocked(product, scratch)) return;
  SOFTHALF_COMPACT ? MultiplyCompact(product) : MultiplySmallM(product, scratch);
}

SOFTHALF_NOINLINE size_t MultiplyInLanes(const Batch& batch, Range products,
                                         const softhalf_context& context, size_t tasks,
                                         size_t task) {
  TaskMemory memory;
  return MultiplyAcrossBatch(batch, products, memory.Get(context, tasks, task));
}

// Reading the flags after each piece would show in the time of a small product. So it first runs
// unguarded, with one look at the end. Returns false if it must run again.
SOFTHALF_INLINE bool MultiplyUnguarded(Product& product, const softhalf_context& context) {
  constexpr size_t kMostSide = 32;
  constexpr bool kSuits = kGemmCheck == ProductCheck::kFlags && !kVectorsFlush;
  if (!kSuits || product.beta != 0 || Max(Max(product.m, product.n), product.k) > kMostSide)
    return false;
  RangeGuard idle(product, false);
  product.guard = &idle;
  const Watch watch(MayLeaveRange(product));
  Multiply(product, context, 1, 0);
  return !watch.Tripped();
}

// What Multiply would best have.
size_t ScratchFloats(const Product& product) {
  if (product.k == 0) return 0;
  if (!SOFTHALF_COMPACT && WantsStreaming(product)) return StreamedScratchFloats(product);
  if (kHasMicrokernel && WantsPanels(product)) return BlockedScratchFloats(product);
  if (SOFTHALF_COMPACT) return 0;
  return Max(SmallMScratchFloats(product), kHasVectors ? OneRowScratchFloats(product) : 0);
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_gemm_args& args,
             const op::Gemm& call) {
  if (!IsTiny(args) || !MultiplyTiny(args, call)) RunGemm(context, args, call, {FinishPlain, 0});
}

void RunGemm(const softhalf_context& context, const softhalf_gemm_args& args,
             const op::Gemm& buffers, Epilogue epilogue) {
  Batch batch;
  batch.first.epilogue = epilogue;
  MakeBatch(args, buffers, batch);
  const Split split = ChooseSplit(batch, context.threads);
  const size_t parts = split.row_parts * split.col_parts;
  if (batch.count == 1 && MultiplyUnguarded(batch.first, context)) return;
  RunTasks(context, split.tasks, [&](size_t task) {
    RangeGuard guard(batch.first, true);
    const auto multiply = [&](Product& product) SOFTHALF_INLINE_LAMBDA {
      if constexpr (kGemmCheck != ProductCheck::kNone) (product.guard = &guard)->StartProduct();
      Multiply(product, context, split.tasks, task);
    };
    if (!SOFTHALF_COMPACT && batch.count * parts == 1) return multiply(batch.first);
    Range pieces = Partition(batch.count * parts, split.tasks, task);
    if (kHasVectors && parts == 1)
      pieces.begin = MultiplyInLanes(batch, pieces, context, split.tasks, task);
    Product piece = batch.first;
    for (size_t i = pieces.begin; i < pieces.end; ++i) {
      const bool is_whole = !SOFTHALF_COMPACT && parts == 1;
      Restrict(batch, is_whole ? i : i / parts,
               is_whole ? Block{0, piece.m, 0, piece.n} : PieceOf(batch.first, split, i % parts),
               piece);
      multiply(piece);
    }
  });
}

template <>
softhalf_workspace_size Workspace<op::Gemm>(const softhalf_gemm_args& args, size_t threads) {
  Batch batch;
  MakeBatch(args, {}, batch);
  const Split split = ChooseSplit(batch, threads);
  const Block largest = PieceOf(batch.first, split, 0);
  Product& piece = batch.first;
  piece.m = largest.rows;
  piece.n = largest.cols;
  return {0, WorkspaceBytes(split.tasks, Max(ScratchFloats(piece),
                                             kHasVectors ? AcrossScratchFloats(batch) : 0))};
}

}  // namespace softhalf::SOFTHALF_LEVEL
