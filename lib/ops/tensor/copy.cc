#include "ops/tensor/copy.h"

#include "loops/chunks.h"
#include "ops/tensor/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr bool IsFloat(softhalf_dtype dtype) { return (Allow(dtype) & kFloats) != 0; }

template <class Integer>
void ConvertIntegers(const void* x, const Target y, size_t count) {
  StoreEach(y.dtype, y.data, count, false, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Integer* from = static_cast<const Integer*>(x) + i;
    Integer padded[kLanes] = {};
    if (lanes < kLanes) {
      for (size_t j = 0; j < lanes; ++j) padded[j] = from[j];
      from = padded;
    }
    const auto integers = hn::LoadU(hn::Rebind<Integer, IntTag>(), from);
    return hn::ConvertTo(FloatTag(), hn::PromoteTo(IntTag(), integers));
  });
}

void ConvertSpan(const Source x, const Target y, size_t count) {
  if (IsFloat(x.dtype)) return CopySpan(x, y, count);
  if (x.dtype == y.dtype)
    return static_cast<void>(
        __builtin_memmove(y.data, x.data, count * softhalf_dtype_size(x.dtype)));
  if (x.dtype == SOFTHALF_UINT8) return ConvertIntegers<uint8_t>(x.data, y, count);
  if (x.dtype == SOFTHALF_INT8) return ConvertIntegers<int8_t>(x.data, y, count);
  if (x.dtype == SOFTHALF_UINT16) return ConvertIntegers<uint16_t>(x.data, y, count);
  ConvertIntegers<int16_t>(x.data, y, count);
}

// Moves contiguous columns as they are, so that a NaN keeps its pattern.
void MoveHalves(const Sheet<const void>& from, size_t cols, const Sheet<void>& to) {
  const size_t rows = to.rows->count(), stride = from.col_stride;
  if (to.col_stride == 1 && CanTranspose(cols, rows))
    return TransposeToSheet(from.data, stride, cols, to);
  to.rows->ForEachRun({0, rows}, [&](size_t done, size_t offset, size_t length) {
    const uint16_t* const x = static_cast<const uint16_t*>(from.data) + done;
    uint16_t* const y = static_cast<uint16_t*>(to.data) + offset;
    for (size_t i = 0; i < length; ++i) {
      for (size_t j = 0; j < cols; ++j)
        y[i * to.rows->stride() + j * to.col_stride] = x[j * stride + i];
    }
  });
}

// Where x is contiguous along another axis than y, tiles use whole cache lines of both.
void CopyTiles(const softhalf_context& context, const Lines<const void>& x, const Lines<void>& y) {
  constexpr size_t kSide = 32;
  const size_t length = x.along.count();
  const LineGroups groups(y.across.count(), Min(x.across.run(), y.across.run()), kSide);
  groups.Share(context, length, [&](Range lines) {
    alignas(kCacheLine) float tile[kSide * kSide];
    const Sheet<const void> from = x.Columns(lines.begin);
    const Sheet<void> to = y.Columns(lines.begin);
    if (x.dtype == y.dtype && x.dtype != SOFTHALF_FP32) return MoveHalves(from, Count(lines), to);
    ForEachPiece({0, length}, kSide, [&](Range rows) {
      LoadSheet(from, rows, Count(lines), tile, kSide);
      StoreSheet(tile, kSide, rows, Count(lines), to);
    });
  });
}

// The axes of y, other than its fastest, over which x is one contiguous run.
uint32_t ContiguousAxes(const softhalf_tensor& from, const softhalf_tensor& to, size_t fastest) {
  if (from.rank != to.rank) return 0;
  const AxisOrder order = AxisOrder::AsStored(from, kAllAxes);
  uint32_t axes = 0;
  for (size_t i = 0, run = 1; i < order.count; run *= from.sizes[order.axes[i++]]) {
    if (order.axes[i] == fastest || from.strides[order.axes[i]] != run) break;
    axes |= 1U << order.axes[i];
  }
  return axes;
}

}  // namespace

void CopyTensor(const softhalf_context& context, const softhalf_tensor& from, const void* x,
                const softhalf_tensor& to, void* y) {
  if (CountOf(to) == 0) return;
  const AxisOrder order = AxisOrder::AsStored(to, kAllAxes);
  if (kLanes > 1 && !SOFTHALF_COMPACT && IsFloat(from.dtype) && order.count > 1) {
    if (const uint32_t rows = ContiguousAxes(from, to, order.axes[0]); rows != 0) {
      const AxisOrder across = AxisOrder::AsStored(to, ~rows);
      const AxisOrder along = AxisOrder::AsStored(from, rows);
      return CopyTiles(context, {from, x, across, along}, {to, y, across, along});
    }
  }
  ShareElements(context, CountOf(to), kElementsPerTask, [&](size_t begin, size_t end) {
    ChunkReader<sizeof(int64_t)> reader(from, x, order);
    ChunkWriter<sizeof(int64_t)> writer(to, y, order);
    const auto copy = [&](Range chunk) {
      writer.Write(chunk, 0,
                   [&](Target target) { ConvertSpan(reader.Read(chunk), target, Count(chunk)); });
    };
    ForEachChunk({begin, end}, copy, reader, writer);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_copy_args& args,
             const op::Copy& call) {
  CopyTensor(context, args.x, call.x, args.y, call.y);
}

}  // namespace softhalf::SOFTHALF_LEVEL
