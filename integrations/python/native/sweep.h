// A pass over CPU tensors of one shape and any layouts, for kernels that take dense arrays.
#ifndef SOFTHALF_PYTHON_SWEEP_H_
#define SOFTHALF_PYTHON_SWEEP_H_

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <functional>
#include <optional>

#include "error.h"
#include "library.h"

namespace softhalf::python {

// The shape of a whole tensor, and where on each axis a shard of it starts.
using Shard = std::optional<std::pair<Shape, Shape>>;

// Add the tensors, then Plan. Those two refuse all that Run could not do, so a list of sweeps is
// checked before any of them writes.
class Sweep {
 public:
  static constexpr size_t kMostTensors = 5;

  // Dense elements of each tensor, which start at `index` in the whole tensor's row-major order.
  struct Span {
    std::array<void*, kMostTensors> data;
    size_t count;
    uint64_t index;
  };
  // It may run on several threads at once.
  using Kernel = std::function<softhalf_status(const softhalf_context&, const Span&)>;

  enum Access { kRead, kUpdate };
  enum Order {
    kAnyOrder,  // the kernel ignores `index`
    kIndexed,
    kOneSpan,  // all elements at once, in row-major order
  };

  // Returns its type: bf16, fp16 or fp32. None takes a place with null data, and SOFTHALF_NONE.
  softhalf_dtype Add(const char* name, nb::handle tensor, Access access);
  void Plan(Order order, const Shard& shard = std::nullopt);
  // Call it without the GIL.
  void Run(const softhalf_context& context, const Kernel& kernel);

  const Library& library() const { return *library_; }

 private:
  enum Route {
    kInPlace,
    kThroughTiles,  // gathered a few rows at a time, which stay in the cache
    kThroughCopy,   // for what softhalf_copy does not take
  };
  struct Member {
    const char* name = "";
    nb::object array;
    View view;
    Access access = kRead;
    Route route = kInPlace;
  };
  struct Tiling;

  const Shape& shape() const { return members_[0].view.shape; }
  bool AreStoredAlike() const;
  void SeparateOverlaps();
  void Locate(const Shape& whole, const Shape& offsets);
  size_t RowsPerTile() const;
  void RunTiles(const softhalf_context& context, const Kernel& kernel) const;
  softhalf_status RunTile(const softhalf_context& context, const Kernel& kernel, size_t first_row,
                          size_t rows, char* scratch) const;
  softhalf_status RunSpan(const softhalf_context& context, const Kernel& kernel, Span span) const;
  bool Uses(Route route) const;

  const Library* library_ = nullptr;
  std::array<Member, kMostTensors> members_;
  size_t added_ = 0, count_ = 0;
  Order order_ = kIndexed;
  // A shard is runs of `run_` consecutive indices. These are its axes outside a run, last first:
  // the size of each, and its stride in the whole tensor.
  std::vector<std::pair<size_t, uint64_t>> outer_axes_;
  size_t run_ = 0;
  uint64_t first_index_ = 0;
};

// Calls run(context, job) for each of `jobs` in turn, without the GIL. Each has a `sweep`.
template <class Job, class Body>
void RunEach(std::vector<Job>& jobs, const Body& run) {
  if (jobs.empty()) return;
  softhalf_context context = softhalf_context_defaults();
  const std::shared_ptr<void> threads = jobs[0].sweep.library().LendThreads(context);
  const nb::gil_scoped_release unlocked;
  for (Job& job : jobs) run(context, job);
}

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_SWEEP_H_
