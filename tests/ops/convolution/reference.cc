#include "ops/convolution/reference.h"

#include "ops/activation/reference.h"
#include "reference/tensors.h"

namespace reference {
namespace {

// The order of softhalf_gemm.
class GemmSum {
 public:
  GemmSum(softhalf_dtype a, softhalf_dtype b) : fused_(a != SOFTHALF_FP32 && b != SOFTHALF_FP32) {}

  void Add(float a, float b) {
    run_ = AddTerm(fused_, run_, a, b);
    if (++terms_ % SPEC_GEMM_RUN != 0) return;
    total_ += run_;
    run_ = 0;
  }
  float Total() const { return total_ + run_; }

 private:
  bool fused_;
  size_t terms_ = 0;
  float run_ = 0, total_ = 0;
};

constexpr uint32_t kSpatial = ~3U;
constexpr size_t kPadding = SIZE_MAX, kBetween = SIZE_MAX - 1;

// The row-major position in `image` that a tap meets, for the pixel `at` of the other image.
size_t PositionOf(const softhalf_window& window, bool transposed, const softhalf_tensor& image,
                  const Indices& at, const Indices& tap) {
  size_t position = 0;
  bool is_inside = true;
  for (size_t axis = 2; axis < image.rank; ++axis) {
    const auto stride = static_cast<int64_t>(window.stride[axis - 2]),
               pixel = static_cast<int64_t>(at[axis]);
    const int64_t shift = static_cast<int64_t>(tap[axis] * window.dilation[axis - 2]) -
                          static_cast<int64_t>(window.pad_before[axis - 2]);
    if (transposed && (pixel - shift) % stride != 0) return kBetween;
    const int64_t i = transposed ? (pixel - shift) / stride : pixel * stride + shift;
    is_inside &= i >= 0 && i < static_cast<int64_t>(image.sizes[axis]);
    position = position * image.sizes[axis] + static_cast<size_t>(i);
  }
  return is_inside ? position : kPadding;
}

}  // namespace

void convolution(const softhalf_convolution_args& args, const void* x, const void* weights,
                 const void* bias, const void* residual, void* y) {
  const bool transposed = (args.flags & SOFTHALF_TRANSPOSED) != 0;
  softhalf_tensor filters = args.weights;
  if (filters.strides[0] == SOFTHALF_PACKED_STRIDE)
    filters = softhalf_dense(filters.dtype, filters.rank, filters.sizes);
  const std::vector<float> inputs = Values(args.x, x), factors = Values(filters, weights);
  const size_t channels = args.x.sizes[1] / args.groups, outputs = args.y.sizes[1] / args.groups;
  const size_t plane = CountOf(Only(args.x, kSpatial)), taps = CountOf(Only(filters, kSpatial));
  std::vector<size_t> positions(taps);
  ForEachIndex(Only(args.y, ~2U), [&](Indices at, size_t) {
    ForEachIndex(Only(filters, kSpatial), [&](const Indices& tap, size_t t) {
      positions[t] = PositionOf(args.window, transposed, args.x, at, tap);
    });
    for (at[1] = 0; at[1] < args.y.sizes[1]; ++at[1]) {
      const size_t first = at[1] / outputs * channels;
      GemmSum sum(args.x.dtype, filters.dtype);
      for (size_t t = 0; t < taps; ++t) {
        for (size_t c = 0; c < channels && positions[t] != kBetween; ++c) {
          const size_t filter =
              transposed ? (first + c) * outputs + at[1] % outputs : at[1] * channels + c;
          sum.Add(positions[t] == kPadding
                      ? 0
                      : inputs[(at[0] * args.x.sizes[1] + first + c) * plane + positions[t]],
                  factors[filter * taps + t]);
        }
      }
      float result = sum.Total();
      if (Has(args.bias)) result += Get(args.bias, bias, {at[1]});
      if (Has(args.residual)) result += Get(args.residual, residual, at);
      if (args.function != 0) result = Activate(args.function, args.negative_slope, result).value;
      Write(args.y, y, args.flags, at, result);
    }
  });
}

void convolution_pack(const softhalf_convolution_args& args, const void* weights, void* packed,
                      size_t /*packed_bytes*/) {
  const softhalf_tensor& plain = args.weights;
  WriteValues(softhalf_dense(plain.dtype, plain.rank, plain.sizes), packed, 0,
              Values(plain, weights));
}

void convolution_backward(const softhalf_convolution_backward_args& args, const void* x,
                          const void* weights, const void* dy, void* dx, void* dweights,
                          void* dbias) {
  const bool transposed = (args.flags & SOFTHALF_TRANSPOSED) != 0;
  if (Has(args.dx) && args.dx.sizes[0] > 0) {
    const softhalf_flags flags = (args.flags & ~SOFTHALF_ACCUMULATE) ^ SOFTHALF_TRANSPOSED;
    convolution({0, flags, 0, 0, args.groups, args.window, args.dy, args.weights, {}, {}, args.dx},
                dy, weights, nullptr, nullptr, dx);
  }
  for (size_t channel = 0; Has(args.dbias) && channel < args.dy.sizes[1]; ++channel) {
    const std::vector<float> terms = Values(args.dy, dy, ~2U, {0, channel});
    Write(args.dbias, dbias, args.flags, {channel},
          ReducedSum(terms.size(), [&](size_t i) { return terms[i]; }));
  }
  if (!Has(args.dweights)) return;
  const softhalf_tensor &image = transposed ? args.dy : args.x,
                        &other = transposed ? args.x : args.dy;
  const std::vector<float> inputs = Values(image, transposed ? dy : x),
                           factors = Values(other, transposed ? x : dy);
  const size_t plane = CountOf(Only(image, kSpatial)), pixels = CountOf(Only(other, kSpatial));
  std::vector<size_t> positions(other.sizes[0] == 0 ? 0 : pixels);
  ForEachIndex(Only(args.weights, kSpatial), [&](const Indices& tap, size_t) {
    if (!positions.empty()) {
      ForEachIndex(Only(other, kSpatial), [&](const Indices& at, size_t i) {
        positions[i] = PositionOf(args.window, false, image, at, tap);
      });
    }
    ForEachIndex(Only(args.weights, 3), [&](const Indices& pair, size_t) {
      const size_t channel =
          pair[0] / (other.sizes[1] / args.groups) * args.weights.sizes[1] + pair[1];
      GemmSum sum(image.dtype, other.dtype);
      for (size_t n = 0; n < other.sizes[0]; ++n) {
        for (size_t i = 0; i < pixels; ++i) {
          sum.Add(positions[i] == kPadding
                      ? 0
                      : inputs[(n * image.sizes[1] + channel) * plane + positions[i]],
                  factors[(n * other.sizes[1] + pair[0]) * pixels + i]);
        }
      }
      Write(args.dweights, dweights, args.flags, {pair[0], pair[1], tap[2], tap[3], tap[4]},
            sum.Total());
    });
  });
}

}  // namespace reference
