// The C++ API: the value types, views, an owning context, and the operations on views.
//
// Each function f calls softhalf_f, whose comment gives the contract along with the rules of
// base.h. Options have the names and defaults of the C struct's fields. `context` is a Context, a C
// context, or nullptr. Nothing here throws.
#ifndef SOFTHALF_SOFTHALF_HPP_
#define SOFTHALF_SOFTHALF_HPP_

#include "softhalf/attention.hpp"
#include "softhalf/context.hpp"
#include "softhalf/detail/buffer.hpp"
#include "softhalf/float16.hpp"
#include "softhalf/images.hpp"
#include "softhalf/layers.hpp"
#include "softhalf/owned_tensor.hpp"
#include "softhalf/softhalf.h"
#include "softhalf/tensor.hpp"
#include "softhalf/training.hpp"
#include "softhalf/view.hpp"

namespace softhalf {

// To nearest. For other roundings, call softhalf_convert.
template <class From, class To>
Status convert(const softhalf_context* context, const From* source, To* destination,
               std::size_t count) {
  const softhalf_convert_args args =
      softhalf_convert_defaults(dtype_of<From>(), dtype_of<To>(), count);
  return softhalf_convert(context, &args, source, destination);
}

struct GemmOptions {
  Input bias = {};
  float alpha = 1;
  float beta = 0;
  softhalf_flags flags = 0;
};

namespace detail {

inline softhalf_gemm_args GemmArgs(const Input& a, const Input& b, const Output& c,
                                   const GemmOptions& options) {
  softhalf_gemm_args args = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
  args.bias = options.bias.layout;
  args.alpha = options.alpha;
  args.beta = options.beta;
  args.flags = options.flags;
  if (b.layout.row_stride == SOFTHALF_PACKED_STRIDE) args.flags |= SOFTHALF_PACKED_B;
  return args;
}

}  // namespace detail

inline Status gemm(const softhalf_context* context, const Input& a, const Input& b, const Output& c,
                   const GemmOptions& options = {}) {
  const softhalf_gemm_args args = detail::GemmArgs(a, b, c, options);
  return softhalf_gemm(context, &args, a.data, b.data, options.bias.data, c.data);
}

inline Status gemm_activation(const softhalf_context* context, softhalf_function function,
                              const Input& a, const Input& b, const Output& c,
                              const GemmOptions& options = {}) {
  const softhalf_gemm_args args = detail::GemmArgs(a, b, c, options);
  return softhalf_gemm_activation(context, &args, function, a.data, b.data, options.bias.data,
                                  c.data);
}

// The B of a GEMM, plain or packed. It owns a packed copy, in memory from malloc.
class PackedWeights {
 public:
  PackedWeights() = default;
  // Until it is packed, it is the caller's own matrix.
  explicit PackedWeights(const Input& b) : b_(b) {}
  PackedWeights(PackedWeights&& other) noexcept { *this = std::move(other); }
  PackedWeights& operator=(PackedWeights&& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(b_, other.b_);
    return *this;
  }

  // Replaces the contents by a copy from softhalf_pack, unless it fails.
  Status pack(const softhalf_context* context, const Input& b) {
    std::size_t bytes = 0;
    if (const Status status = softhalf_packed_size(&b.layout, &bytes); !status.ok()) return status;
    PackedWeights fresh(b);
    fresh.memory_ = detail::Buffer(bytes);
    if (fresh.memory_.data() == nullptr) {
      return softhalf_status{SOFTHALF_NO_RESOURCES, "b: there is no memory for a packed copy"};
    }
    fresh.b_.data = fresh.memory_.data();
    fresh.b_.layout.row_stride = SOFTHALF_PACKED_STRIDE;
    const Status status = softhalf_pack(context, &b.layout, b.data, fresh.memory_.data(), bytes);
    if (status.ok()) *this = std::move(fresh);
    return status;
  }

  // Packs the matrix that it stands for, whose memory is then no longer read.
  Status pack(const softhalf_context* context) {
    return is_packed() ? softhalf_status{SOFTHALF_OK, ""} : pack(context, b_);
  }

  bool is_packed() const { return b_.layout.row_stride == SOFTHALF_PACKED_STRIDE; }

  // The B of any GEMM call. Once packed, it is refused as any other operand, and in C it needs
  // SOFTHALF_PACKED_B.
  const Input& input() const { return b_; }

 private:
  detail::Buffer memory_;
  Input b_;
};

// The same type, by a name that suits both of its states.
using GemmWeights = PackedWeights;

inline Status gemm(const softhalf_context* context, const Input& a, const PackedWeights& b,
                   const Output& c, GemmOptions options = {}) {
  return gemm(context, a, b.input(), c, options);
}

inline Status gemm_activation(const softhalf_context* context, softhalf_function function,
                              const Input& a, const PackedWeights& b, const Output& c,
                              const GemmOptions& options = {}) {
  return gemm_activation(context, function, a, b.input(), c, options);
}

struct SoftmaxOptions {
  Input mask = {};
  float scale = 1;
  softhalf_flags flags = 0;
};

namespace detail {

inline softhalf_softmax_args SoftmaxArgs(const Input& x, const Output& y,
                                         const SoftmaxOptions& options) {
  softhalf_softmax_args args = softhalf_softmax_defaults(x.layout);
  args.y = y.layout;
  args.mask = options.mask.layout;
  args.scale = options.scale;
  args.flags = options.flags;
  return args;
}

// The options of the forward pass serve the backward one too.
inline softhalf_softmax_backward_args BackwardArgs(const Input& y, const Input& dy,
                                                   const Output& dx,
                                                   const SoftmaxOptions& options) {
  softhalf_softmax_backward_args args = softhalf_softmax_backward_defaults(y.layout);
  args.dy = dy.layout;
  args.dx = dx.layout;
  args.mask = options.mask.layout;
  args.scale = options.scale;
  args.flags = options.flags & ~softhalf_flags{SOFTHALF_ZERO_MASKED_ROWS};
  return args;
}

}  // namespace detail

inline Status softmax(const softhalf_context* context, const Input& x, const Output& y,
                      const SoftmaxOptions& options = {}) {
  const softhalf_softmax_args args = detail::SoftmaxArgs(x, y, options);
  return softhalf_softmax(context, &args, x.data, options.mask.data, y.data);
}

inline Status log_softmax(const softhalf_context* context, const Input& x, const Output& y,
                          const SoftmaxOptions& options = {}) {
  const softhalf_softmax_args args = detail::SoftmaxArgs(x, y, options);
  return softhalf_log_softmax(context, &args, x.data, options.mask.data, y.data);
}

inline Status softmax_backward(const softhalf_context* context, const Input& y, const Input& dy,
                               const Output& dx, const SoftmaxOptions& options = {}) {
  const softhalf_softmax_backward_args args = detail::BackwardArgs(y, dy, dx, options);
  return softhalf_softmax_backward(context, &args, y.data, dy.data, options.mask.data, dx.data);
}

inline Status log_softmax_backward(const softhalf_context* context, const Input& y, const Input& dy,
                                   const Output& dx, const SoftmaxOptions& options = {}) {
  const softhalf_softmax_backward_args args = detail::BackwardArgs(y, dy, dx, options);
  return softhalf_log_softmax_backward(context, &args, y.data, dy.data, options.mask.data, dx.data);
}

struct CrossEntropyOptions {
  Output gradient = {};
  float gradient_scale = 1;
  std::int64_t ignore_index = -100;
  softhalf_reduction reduction = SOFTHALF_REDUCE_MEAN;
  softhalf_flags flags = 0;
};

// Index is std::int32_t or std::int64_t. There is no gradient unless the options give one.
template <class Index>
Status cross_entropy(const softhalf_context* context, const Input& logits, const Index* targets,
                     float* row_losses, float* loss, const CrossEntropyOptions& options = {}) {
  softhalf_cross_entropy_args args = softhalf_cross_entropy_defaults(logits.layout);
  args.target_dtype = dtype_of<Index>();
  args.gradient = options.gradient.layout;
  args.gradient_scale = options.gradient_scale;
  args.ignore_index = options.ignore_index;
  args.reduction = options.reduction;
  args.flags = options.flags;
  return softhalf_cross_entropy(context, &args, logits.data, targets, row_losses, loss,
                                options.gradient.data);
}

}  // namespace softhalf

#endif  // SOFTHALF_SOFTHALF_HPP_
