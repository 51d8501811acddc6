#include "unaligned_gemm.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

namespace softhalf::python {
namespace {

// A batch of matrices, and where it starts.
struct Matrices {
  softhalf_layout layout;
  const char* data;

  size_t ElementBytes() const { return softhalf_dtype_size(layout.dtype); }
  size_t count() const { return layout.batch * layout.rows * layout.cols; }
  bool IsUnaligned() const { return count() > 0 && !IsAligned(data, layout.dtype); }
  bool IsRowMajor() const {
    return layout.cols > 1 ? layout.col_stride == 1 : layout.row_stride != 1;
  }
  size_t DistinctMatrices() const { return layout.batch_stride == 0 ? 1 : layout.batch; }

  // One past the last element.
  const char* end() const {
    if (count() == 0) return data;
    const size_t last = (layout.batch - 1) * layout.batch_stride +
                        (layout.rows - 1) * layout.row_stride +
                        (layout.cols - 1) * layout.col_stride;
    return data + (last + 1) * ElementBytes();
  }

  // Each leaves alone an axis of size 1, which serves all.
  void KeepMatrix(size_t index) {
    if (layout.batch <= 1) return;
    data += index * layout.batch_stride * ElementBytes();
    layout.batch = 1;
  }
  void KeepColumns(size_t first, size_t most) {
    if (layout.cols <= 1) return;
    data += first * layout.col_stride * ElementBytes();
    layout.cols = std::min(layout.cols - first, most);
  }

  // Moves on to a copy in `to`, which is dense and keeps the order of the axes.
  void MoveTo(char* to) {
    const bool is_row_major = IsRowMajor();
    const softhalf_layout from = is_row_major ? layout : softhalf_transposed(layout);
    const size_t batch = DistinctMatrices();
    // Rows without gaps between them are copied as one.
    const size_t rows_at_once = from.row_stride == from.cols ? from.rows : 1;
    const size_t bytes = rows_at_once * from.cols * ElementBytes();
    char* next = to;
    for (size_t index = 0; index < batch; ++index) {
      for (size_t row = 0; row < from.rows; row += rows_at_once, next += bytes) {
        const size_t offset = index * from.batch_stride + row * from.row_stride;
        std::memcpy(next, data + offset * ElementBytes(), bytes);
      }
    }
    const softhalf_layout dense = softhalf_matrices(from.dtype, batch, from.rows, from.cols);
    layout = is_row_major ? dense : softhalf_transposed(dense);
    data = to;
  }
};

std::unique_ptr<char[]> Allocate(size_t bytes) { return std::unique_ptr<char[]>(new char[bytes]); }

struct Product {
  softhalf_gemm_args args;
  const softhalf_function* function;
  Matrices a, b, bias, c;

  softhalf_status Run(const softhalf_context& context) {
    args.a = a.layout;
    args.b = b.layout;
    args.bias = bias.layout;
    args.c = c.layout;
    void* const out = const_cast<char*>(c.data);
    if (function == nullptr) return softhalf_gemm(&context, &args, a.data, b.data, bias.data, out);
    return softhalf_gemm_activation(&context, &args, *function, a.data, b.data, bias.data, out);
  }

  // C' = B' * A' has the same bits.
  void Transpose() {
    std::swap(a, b);
    for (Matrices* each : {&a, &b, &bias, &c}) each->layout = softhalf_transposed(each->layout);
  }

  // If so, one panel might be refused after another has been written.
  bool MayOverlap() const {
    const auto meets_c = [&](const Matrices& x) { return x.data < c.end() && c.data < x.end(); };
    return meets_c(a) || meets_c(b) || meets_c(bias);
  }
};

// A panel should fit the second-level cache. But each widens A anew, so many rows call for wider
// panels. So does a row-major B, whose panels are gathered from a piece of each row.
size_t PanelColumns(const Product& product, size_t threads) {
  constexpr size_t kCachedElements = size_t{1} << 17, kWidest = 1024, kMultiple = 32;
  const softhalf_layout &b = product.b.layout, &c = product.c.layout;
  const size_t rows = c.rows * c.batch / product.b.DistinctMatrices();
  const size_t wanted =
      product.b.IsRowMajor() ? kWidest : std::max(kCachedElements / b.rows, 4 * rows);
  const size_t shared = std::min({wanted, kWidest, c.cols / threads});
  return std::min(std::max(shared + kMultiple - 1, kMultiple) / kMultiple * kMultiple, c.cols);
}

// Each task multiplies consecutive panels of B, on its own share of the workspace.
class Panels {
 public:
  Panels(const softhalf_context& context, const Product& product)
      : context_(context),
        product_(product),
        cols_(PanelColumns(product, context.threads)),
        per_matrix_((product.c.layout.cols + cols_ - 1) / cols_),
        count_(per_matrix_ * product.b.DistinctMatrices()),
        bytes_(cols_ * product.b.layout.rows * product.b.ElementBytes()),
        statuses_(std::min(context.threads, count_)),
        copies_(Allocate(statuses_.size() * bytes_)) {}

  softhalf_status Multiply() {
    if (statuses_.size() == 1) {
      RunTask(this, 0);
    } else {
      context_.parallel_for(context_.pool, statuses_.size(), RunTask, this);
    }
    for (const softhalf_status& status : statuses_) {
      if (status.code != SOFTHALF_OK) return status;
    }
    return statuses_[0];
  }

 private:
  static void RunTask(void* job, size_t task) {
    Panels& self = *static_cast<Panels*>(job);
    const size_t tasks = self.statuses_.size();
    softhalf_context own = softhalf_context_defaults();
    own.workspace_bytes = self.context_.workspace_bytes / tasks;
    own.workspace = static_cast<char*>(self.context_.workspace) + task * own.workspace_bytes;
    for (size_t i = self.count_ * task / tasks; i < self.count_ * (task + 1) / tasks; ++i) {
      Product panel = self.product_;
      for (Matrices* each : {&panel.a, &panel.b, &panel.bias, &panel.c}) {
        if (self.count_ > self.per_matrix_) each->KeepMatrix(i / self.per_matrix_);
        if (each != &panel.a) each->KeepColumns(i % self.per_matrix_ * self.cols_, self.cols_);
      }
      panel.b.MoveTo(self.copies_.get() + task * self.bytes_);
      self.statuses_[task] = panel.Run(own);
      if (self.statuses_[task].code != SOFTHALF_OK) return;
    }
  }

  const softhalf_context& context_;
  const Product& product_;
  const size_t cols_, per_matrix_, count_, bytes_;
  std::vector<softhalf_status> statuses_;
  const std::unique_ptr<char[]> copies_;
};

// The memory that `x` has moved to, if it was unaligned.
std::unique_ptr<char[]> Align(Matrices& x) {
  if (!x.IsUnaligned()) return nullptr;
  auto copy = Allocate(x.DistinctMatrices() * x.layout.rows * x.layout.cols * x.ElementBytes());
  x.MoveTo(copy.get());
  return copy;
}

}  // namespace

softhalf_status GemmAtAnyAlignment(const softhalf_context* context, const softhalf_gemm_args* args,
                                   const softhalf_function* function, const void* a, const void* b,
                                   const void* bias, void* c) {
  const auto at = [](const softhalf_layout& layout, const void* data) {
    return Matrices{layout, static_cast<const char*>(data)};
  };
  Product product = {*args,         function, at(args->a, a), at(args->b, b), at(args->bias, bias),
                     at(args->c, c)};
  // The C API checks addresses after all types, sizes and strides.
  const softhalf_status status = product.Run(*context);
  const auto to_copy = [](const Matrices& x) { return x.IsUnaligned() ? x.count() : 0; };
  if (status.code != SOFTHALF_MISALIGNED || to_copy(product.a) + to_copy(product.b) == 0) {
    return status;
  }
  if (to_copy(product.a) > to_copy(product.b)) product.Transpose();
  const auto copy_of_a = Align(product.a);
  if (product.c.count() > 0 && !product.MayOverlap()) return Panels(*context, product).Multiply();
  const auto copy_of_b = Align(product.b);
  return product.Run(*context);
}

}  // namespace softhalf::python
