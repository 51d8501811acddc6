// Operations that pass over their data once or a few times, beside memcpy of the same bytes.
#include "comparison.h"
#include "data.h"

namespace bench {
namespace {

constexpr size_t kLarge = size_t{1} << 24;

// Reads and writes `bytes` in all, for as many `elements` of work.
Contender Memcpy(size_t bytes, size_t elements) {
  const Array from = Array::Random(SOFTHALF_FP32, bytes / 8), to(SOFTHALF_FP32, bytes / 8);
  return {"memcpy", [=] { memcpy(to.data(), from.data(), bytes / 2); },
          [=] { return to[bytes / 8 - 1] == from[bytes / 8 - 1]; }, static_cast<double>(elements)};
}

void AddBesideMemcpy(const std::string& name, size_t elements, size_t bytes_each,
                     const std::function<Contender(softhalf_dtype)>& make) {
  AddRow(name, "elements/ns", [=] {
    return Contest{{make(SOFTHALF_BF16), make(SOFTHALF_FP16)},
                   {Memcpy(elements * bytes_each, elements)}};
  });
}

Contender Convert(softhalf_dtype half, softhalf_dtype from, softhalf_dtype to) {
  const Array source = Array::Random(from, kLarge), destination(to, kLarge);
  const softhalf_convert_args args = softhalf_convert_defaults(from, to, kLarge);
  return {NameOf(half),
          [=] { Require(softhalf_convert(OneThread(), &args, source.data(), destination.data())); },
          [=] { return Near(destination[kLarge - 1], source[kLarge - 1], 0x1p-8); }, kLarge};
}

Contender Softmax(softhalf_dtype dtype, size_t rows, size_t cols) {
  const Array x = Array::Random(dtype, rows * cols, 4), y(dtype, rows * cols);
  const softhalf_softmax_args args = softhalf_softmax_defaults(softhalf_matrix(dtype, rows, cols));
  const auto check = [=] {
    double sum = 0;
    for (size_t j = 0; j < cols; ++j) sum += std::exp(x[j]);
    const double exact = std::exp(x[0]) / sum;
    return Near(y[0], exact, 0x1p-7 * exact + 0x1p-24);
  };
  return {NameOf(dtype),
          [=] { Require(softhalf_softmax(OneThread(), &args, x.data(), nullptr, y.data())); },
          check, static_cast<double>(rows * cols)};
}

constexpr size_t kRowWidth = 4096;

Contender Add(softhalf_dtype dtype) {
  const Array a = Array::Random(dtype, kLarge), b = Array::Random(dtype, kLarge), y(dtype, kLarge);
  const softhalf_layout layout = softhalf_matrix(dtype, kLarge / kRowWidth, kRowWidth);
  const softhalf_binary_args args = softhalf_binary_defaults(layout, layout);
  return {NameOf(dtype),
          [=] { Require(softhalf_add(OneThread(), &args, a.data(), b.data(), y.data())); },
          [=] { return Near(y[kLarge - 1], a[kLarge - 1] + b[kLarge - 1], 0x1p-7); }, kLarge};
}

Contender Norm(softhalf_dtype dtype, bool is_layer) {
  const Array x = Array::Random(dtype, kLarge), weight = Array::Random(dtype, kRowWidth),
              y(dtype, kLarge);
  softhalf_norm_args args =
      softhalf_norm_defaults(softhalf_matrix(dtype, kLarge / kRowWidth, kRowWidth));
  args.weight = softhalf_matrix(dtype, 1, kRowWidth);
  const auto run = [=] {
    Require((is_layer ? softhalf_layer_norm : softhalf_rms_norm)(
        OneThread(), &args, x.data(), nullptr, weight.data(), nullptr, nullptr, y.data(), nullptr));
  };
  const auto check = [=] {
    double mean = 0, variance = 0;
    for (size_t j = 0; is_layer && j < kRowWidth; ++j) mean += x[j] / kRowWidth;
    for (size_t j = 0; j < kRowWidth; ++j) variance += (x[j] - mean) * (x[j] - mean) / kRowWidth;
    return Near(y[0], (x[0] - mean) / std::sqrt(variance) * weight[0], 0x1p-7);
  };
  return {NameOf(dtype), run, check, kLarge};
}

Contender AdamW(softhalf_dtype dtype) {
  const Array weights(dtype, kLarge), gradients = Array::Random(dtype, kLarge);
  const Array moment1(SOFTHALF_BF16, kLarge), moment2(SOFTHALF_BF16, kLarge);
  const softhalf_optimizer_args args = softhalf_optimizer_defaults(SOFTHALF_ADAMW, dtype, kLarge);
  const auto step = [=] {
    Require(softhalf_optimizer_step(OneThread(), &args, weights.data(), gradients.data(),
                                    moment1.data(), moment2.data(), nullptr));
  };
  // The first step moves each weight by the learning rate.
  return {NameOf(dtype), step,
          [=] { return Near(weights[5], std::copysign(1e-3, -gradients[5]), 1e-5); }, kLarge};
}

}  // namespace

void AddStreamingRows() {
  AddBesideMemcpy("convert/narrow", kLarge, 6,
                  [](auto half) { return Convert(half, SOFTHALF_FP32, half); });
  AddBesideMemcpy("convert/widen", kLarge, 6,
                  [](auto half) { return Convert(half, half, SOFTHALF_FP32); });
  AddBesideMemcpy("softmax/512x1024", size_t{512} * 1024, 4,
                  [](auto half) { return Softmax(half, 512, 1024); });
  AddBesideMemcpy("softmax/8x128256", size_t{8} * 128256, 4,
                  [](auto half) { return Softmax(half, 8, 128256); });
  AddBesideMemcpy("add/16M", kLarge, 6, Add);
  AddBesideMemcpy("rms-norm/4096x4096", kLarge, 4, [](auto half) { return Norm(half, false); });
  AddBesideMemcpy("layer-norm/4096x4096", kLarge, 4, [](auto half) { return Norm(half, true); });
  AddBesideMemcpy("adamw/16M", kLarge, 14, AdamW);
}

}  // namespace bench
