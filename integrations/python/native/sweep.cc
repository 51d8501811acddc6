#include "sweep.h"

#include <algorithm>
#include <cstdlib>

#include "filter_transpose.h"
#include "softhalf/tensor.h"

namespace softhalf::python {
namespace {

constexpr size_t kTileElements = 1 << 15;
// Where rows lie side by side, a tile takes this many elements of each column: whole cache lines.
constexpr size_t kLeastColumn = 64;
constexpr size_t kCacheLine = 64;

size_t ItemSize(const View& view) { return softhalf_dtype_size(view.dtype); }

bool IsRowMajor(const View& view) {
  size_t step = 1;
  for (size_t axis = view.shape.size(); axis-- > 0; step *= view.shape[axis]) {
    if (view.shape[axis] > 1 && view.strides[axis] != step) return false;
  }
  return true;
}

// From its first element to its last, both included.
size_t Extent(const View& view) {
  size_t extent = 1;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    extent += (view.shape[axis] - 1) * view.strides[axis];
  }
  return extent;
}

// Whether each stride steps over all that the smaller ones cover.
bool Nests(const View& view) {
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    size_t covered = 0;
    for (size_t other = 0; other < view.shape.size(); ++other) {
      if (other != axis && view.strides[other] <= view.strides[axis]) {
        covered += (view.shape[other] - 1) * view.strides[other];
      }
    }
    if (view.shape[axis] > 1 && view.strides[axis] <= covered) return false;
  }
  return true;
}

bool Overlap(const View& a, const View& b) {
  const auto begin = [](const View& view) { return reinterpret_cast<uintptr_t>(view.data); };
  const auto end = [&](const View& view) { return begin(view) + Extent(view) * ItemSize(view); };
  return begin(a) < end(b) && begin(b) < end(a);
}

void* At(const View& view, void* data, size_t offset) {
  return data == nullptr ? nullptr : static_cast<char*>(data) + offset * ItemSize(view);
}

size_t TileBytes(const View& view, size_t elements) {
  return (elements * ItemSize(view) + kCacheLine - 1) / kCacheLine * kCacheLine;
}

softhalf_tensor FirstRows(const View& view, size_t rows) {
  softhalf_tensor tensor = {view.dtype, static_cast<uint32_t>(view.shape.size()), {}, {}};
  std::copy(view.shape.begin(), view.shape.end(), tensor.sizes);
  std::copy(view.strides.begin(), view.strides.end(), tensor.strides);
  tensor.sizes[0] = rows;
  return tensor;
}

// The taps of 16-bit filters that are dense, small, and have their channels last. Otherwise 0.
size_t SmallFilterTaps(const softhalf_tensor& tensor) {
  constexpr size_t kMostTaps = 64;
  if (tensor.rank < 3 || tensor.dtype == SOFTHALF_FP32) return 0;
  const softhalf_tensor wanted = softhalf_channels_last(tensor.dtype, tensor.rank, tensor.sizes);
  size_t taps = 1;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.sizes[axis] > 1 && tensor.strides[axis] != wanted.strides[axis]) return 0;
    if (axis > 1) taps *= tensor.sizes[axis];
  }
  return taps <= kMostTaps ? taps : 0;
}

enum Direction { kToTile, kFromTile };

// Between some rows of a tensor and a dense tile.
softhalf_status MoveRows(const softhalf_context& context, const View& view, size_t first_row,
                         size_t rows, void* tile, Direction direction) {
  const softhalf_tensor stored = FirstRows(view, rows);
  void *from = At(view, view.data, first_row * view.strides[0]), *to = tile;
  if (direction == kFromTile) std::swap(from, to);
  if (const size_t taps = SmallFilterTaps(stored); taps != 0) {
    const size_t channels = stored.sizes[1];
    TransposeFilters(static_cast<uint16_t*>(from), rows, direction == kToTile ? taps : channels,
                     direction == kToTile ? channels : taps, static_cast<uint16_t*>(to));
    return {SOFTHALF_OK, ""};
  }
  auto args =
      softhalf_copy_defaults(stored, softhalf_dense(stored.dtype, stored.rank, stored.sizes));
  if (direction == kFromTile) std::swap(args.x, args.y);
  return softhalf_copy(&context, &args, from, to);
}

}  // namespace

softhalf_dtype Sweep::Add(const char* name, nb::handle tensor, Access access) {
  Member& member = members_.at(added_++);
  if (added_ > 1 && tensor.is_none()) return SOFTHALF_NONE;
  library_ = AsTorch(tensor);
  Require(library_ != nullptr, name, "must be a tensor");
  member = {name, nb::borrow(tensor), library_->Describe(name, tensor), access};
  const View& view = member.view;
  Require(view.dtype == SOFTHALF_BF16 || view.dtype == SOFTHALF_FP16 || view.dtype == SOFTHALF_FP32,
          name, "must be bfloat16, float16 or float32");
  Require(view.device == kHost, name, "must be on the CPU");
  if (view.shape != shape()) {
    throw Error(name, std::string("must have the shape of ") + members_[0].name);
  }
  count_ = 1;
  for (const size_t size : shape()) count_ *= size;
  if (count_ == 0) return view.dtype;

  Require(view.data != nullptr, name, "must be a strided tensor that has memory");
  for (size_t axis = 0; access == kUpdate && axis < shape().size(); ++axis) {
    Require(view.strides[axis] != 0 || shape()[axis] == 1, name, "has elements that share memory");
  }
  if (!view.addressable || !view.aligned) {
    member.route = kThroughCopy;
  } else if (!IsRowMajor(view)) {
    const bool fits = shape().size() <= SOFTHALF_MAX_RANK && (access == kRead || Nests(view));
    member.route = fits ? kThroughTiles : kThroughCopy;
  }
  return view.dtype;
}

bool Sweep::Uses(Route route) const {
  return std::any_of(members_.begin(), members_.end(),
                     [&](const Member& member) { return member.route == route; });
}

// Whether all are the same permutation of a dense tensor.
bool Sweep::AreStoredAlike() const {
  const View& first = members_[0].view;
  for (const Member& member : members_) {
    if (!member.array.is_valid()) continue;
    if (member.route != kThroughTiles) return false;
    for (size_t axis = 0; axis < shape().size(); ++axis) {
      if (shape()[axis] > 1 && member.view.strides[axis] != first.strides[axis]) return false;
    }
  }
  return Nests(first) && Extent(first) == count_;
}

// Tensors with gaps may interleave, which only copies can be sure to tell from sharing memory.
void Sweep::SeparateOverlaps() {
  for (size_t i = 1; i < added_; ++i) {
    for (size_t j = 0; j < i; ++j) {
      Member &a = members_[i], &b = members_[j];
      if (!a.array.is_valid() || !b.array.is_valid() || !Overlap(a.view, b.view)) continue;
      if (a.route == kInPlace && b.route == kInPlace) {
        throw Error(a.name, std::string("must not overlap ") + b.name);
      }
      if (a.route != kInPlace) a.route = kThroughCopy;
      if (b.route != kInPlace) b.route = kThroughCopy;
    }
  }
}

void Sweep::Locate(const Shape& whole, const Shape& offsets) {
  const size_t rank = shape().size();
  Require(whole.size() == rank && offsets.size() == rank, "shard", "must have the tensor's rank");
  uint64_t stride = 1;
  run_ = 1;
  for (size_t axis = rank; axis-- > 0; stride *= whole[axis]) {
    const size_t size = shape()[axis];
    Require(size <= whole[axis] && offsets[axis] <= whole[axis] - size, "shard",
            "must lie within the whole tensor");
    first_index_ += offsets[axis] * stride;
    if (run_ == stride) {
      run_ *= size;
    } else {
      outer_axes_.emplace_back(size, stride);
    }
  }
}

void Sweep::Plan(Order order, const Shard& shard) {
  order_ = order;
  run_ = count_;
  if (count_ == 0) return;
  if (order == kAnyOrder && AreStoredAlike()) {
    for (Member& member : members_) member.route = kInPlace;
  }
  SeparateOverlaps();
  if (order == kIndexed && shard) Locate(shard->first, shard->second);
}

// `span.index` counts within the shard.
softhalf_status Sweep::RunSpan(const softhalf_context& context, const Kernel& kernel,
                               Span span) const {
  for (size_t done = 0; done < span.count;) {
    const size_t within = (span.index + done) % run_;
    Span run = {{}, std::min(run_ - within, span.count - done), first_index_ + within};
    size_t rest = (span.index + done) / run_;
    for (const auto& [size, stride] : outer_axes_) {
      run.index += rest % size * stride;
      rest /= size;
    }
    for (size_t i = 0; i < added_; ++i) run.data[i] = At(members_[i].view, span.data[i], done);
    const softhalf_status status = kernel(context, run);
    if (status.code != SOFTHALF_OK) return status;
    done += run.count;
  }
  return {SOFTHALF_OK, ""};
}

softhalf_status Sweep::RunTile(const softhalf_context& context, const Kernel& kernel,
                               size_t first_row, size_t rows, char* scratch) const {
  const size_t row = count_ / shape()[0];
  Span span = {{}, rows * row, first_row * row};
  softhalf_status status = {SOFTHALF_OK, ""};
  const auto move = [&](const View& view, void* tile, Direction direction) {
    if (status.code != SOFTHALF_OK) return;
    status = MoveRows(context, view, first_row, rows, tile, direction);
  };
  // The first tensor comes last, and so is still in the cache when it goes back.
  for (size_t i = added_; i-- > 0;) {
    const View& view = members_[i].view;
    if (members_[i].route == kThroughTiles) {
      move(view, span.data[i] = scratch, kToTile);
      scratch += TileBytes(view, span.count);
    } else {
      span.data[i] = At(view, view.data, span.index);
    }
  }
  if (status.code == SOFTHALF_OK) status = RunSpan(context, kernel, span);
  for (size_t i = 0; i < added_; ++i) {
    const Member& member = members_[i];
    if (member.route == kThroughTiles && member.access == kUpdate) {
      move(member.view, span.data[i], kFromTile);
    }
  }
  return status;
}

size_t Sweep::RowsPerTile() const {
  if (order_ == kOneSpan) return shape()[0];
  size_t rows = std::max<size_t>(kTileElements / (count_ / shape()[0]), 1);
  for (const Member& member : members_) {
    if (member.route != kThroughTiles || member.view.strides[0] == 0) continue;
    const size_t least = std::max<size_t>(kLeastColumn / member.view.strides[0], 1);
    rows = (rows + least - 1) / least * least;
  }
  return std::min(rows, shape()[0]);
}

// Each task takes a range of tiles, through scratch memory of its own.
struct Sweep::Tiling {
  const Sweep& sweep;
  const Kernel& kernel;
  softhalf_context context;  // of one task
  size_t rows, tiles, bytes;
  char* scratch;
  std::vector<softhalf_status> statuses;

  static void RunTask(void* job, size_t task) {
    Tiling& self = *static_cast<Tiling*>(job);
    const size_t tasks = self.statuses.size(), end = self.tiles * (task + 1) / tasks;
    softhalf_status& status = self.statuses[task];
    for (size_t tile = self.tiles * task / tasks; tile < end && status.code == SOFTHALF_OK;
         ++tile) {
      const size_t first = tile * self.rows;
      const size_t rows = std::min(self.rows, self.sweep.shape()[0] - first);
      status = self.sweep.RunTile(self.context, self.kernel, first, rows,
                                  self.scratch + task * self.bytes);
    }
  }
};

void Sweep::RunTiles(const softhalf_context& context, const Kernel& kernel) const {
  const size_t rows = RowsPerTile(), tiles = (shape()[0] + rows - 1) / rows;
  const size_t tasks = std::min(tiles, context.threads);
  size_t bytes = 0;
  for (const Member& member : members_) {
    if (member.route == kThroughTiles) bytes += TileBytes(member.view, count_ / shape()[0] * rows);
  }
  const std::unique_ptr<char, decltype(&std::free)> scratch(
      static_cast<char*>(std::aligned_alloc(kCacheLine, tasks * bytes)), std::free);
  if (scratch == nullptr) throw std::bad_alloc();
  Tiling tiling = {*this, kernel, context, rows, tiles, bytes, scratch.get(), {}};
  tiling.statuses.assign(tasks, {SOFTHALF_OK, ""});
  if (tasks == 1) {
    Tiling::RunTask(&tiling, 0);
  } else {
    tiling.context = softhalf_context_defaults();
    context.parallel_for(context.pool, tasks, Tiling::RunTask, &tiling);
  }
  for (const softhalf_status status : tiling.statuses) Check(status);
}

void Sweep::Run(const softhalf_context& context, const Kernel& kernel) {
  if (count_ == 0) return;
  if (Uses(kThroughCopy)) {
    const nb::gil_scoped_acquire locked;
    Sweep copies = *this;
    for (Member& member : copies.members_) {
      if (member.route != kThroughCopy) continue;
      member.array = library_->DenseCopy(member.array, shape());
      member.view = library_->Describe(member.name, member.array);
      member.route = kInPlace;
    }
    {
      const nb::gil_scoped_release unlocked;
      copies.Run(context, kernel);
    }
    for (size_t i = 0; i < added_; ++i) {
      if (members_[i].route != kThroughCopy || members_[i].access == kRead) continue;
      library_->Assign(members_[i].array, copies.members_[i].array);
    }
  } else if (Uses(kThroughTiles)) {
    RunTiles(context, kernel);
  } else {
    Span span = {{}, count_, 0};
    for (size_t i = 0; i < added_; ++i) span.data[i] = members_[i].view.data;
    Check(RunSpan(context, kernel, span));
  }
}

}  // namespace softhalf::python
