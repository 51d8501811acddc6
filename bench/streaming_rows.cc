// Operations that pass over their data once or a few times, beside memcpy of the same bytes.
#include "builds.h"
#include "data.h"
#include "machine.h"
#include "rows.h"

namespace bench {
namespace {

// Each array is several times the size of a last-level cache.
constexpr size_t kLarge = size_t{1} << 26;

void AddBesideMemcpy(const std::string& name, size_t bytes_each,
                     const std::function<Contender(softhalf_dtype)>& make, double goal = 0.8) {
  AddRow(name, "elements/ns", [=] {
    return Contest{{make(SOFTHALF_BF16), make(SOFTHALF_FP16)},
                   {Memcpy(kLarge * bytes_each, kLarge)},
                   {{{"memcpy"}, goal}}};
  });
}

Contender Convert(softhalf_dtype half, softhalf_dtype from, softhalf_dtype to) {
  const Array source = Array::Random(from, kLarge), destination(to, kLarge);
  const softhalf_convert_args args = softhalf_convert_defaults(from, to, kLarge);
  return {NameOf(half),
          [=] { Require(build->convert(OneThread(), &args, source.data(), destination.data())); },
          [=] { return Near(destination[kLarge - 1], source[kLarge - 1], 0x1p-8); }, kLarge};
}

constexpr size_t kRowWidth = 4096;

Contender Add(softhalf_dtype dtype) {
  const Array a = Array::Random(dtype, kLarge), b = Array::Random(dtype, kLarge), y(dtype, kLarge);
  const softhalf_layout layout = softhalf_matrix(dtype, kLarge / kRowWidth, kRowWidth);
  const softhalf_binary_args args = softhalf_binary_defaults(layout, layout);
  return {NameOf(dtype),
          [=] { Require(build->add(OneThread(), &args, a.data(), b.data(), y.data())); },
          [=] { return Near(y[kLarge - 1], a[kLarge - 1] + b[kLarge - 1], 0x1p-7); }, kLarge};
}

Contender Norm(softhalf_dtype dtype, bool is_layer) {
  const Array x = Array::Random(dtype, kLarge), weight = Array::Random(dtype, kRowWidth),
              y(dtype, kLarge);
  softhalf_norm_args args =
      softhalf_norm_defaults(softhalf_matrix(dtype, kLarge / kRowWidth, kRowWidth));
  args.weight = softhalf_matrix(dtype, 1, kRowWidth);
  const auto run = [=] {
    Require((is_layer ? build->layer_norm : build->rms_norm)(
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

}  // namespace

void AddStreamingRows() {
  AddBesideMemcpy("narrow/64M", 6, [](auto half) { return Convert(half, SOFTHALF_FP32, half); });
  AddBesideMemcpy("widen/64M", 6, [](auto half) { return Convert(half, half, SOFTHALF_FP32); });
  AddBesideMemcpy("add/64M", 6, Add);
  AddBesideMemcpy("rms-norm/16384x4096", 4, [](auto half) { return Norm(half, false); });
  AddBesideMemcpy("layer-norm/16384x4096", 4, [](auto half) { return Norm(half, true); }, 0.7);
}

}  // namespace bench
