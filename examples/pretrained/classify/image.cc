#include "image.h"

#include <algorithm>
#include <cmath>

#include "decode.h"

namespace {

using softhalf::TensorView;
using Picture = OwnedTensor<float>;

constexpr size_t kSide = 224, kShortSide = 235;  // 224 / 0.95, which is the model's crop_pct
constexpr uint64_t kMostPixels = 100'000'000;
constexpr float kMean[] = {0.485f, 0.456f, 0.406f}, kDeviation[] = {0.229f, 0.224f, 0.225f};

// One pass of Pillow's bicubic filter, which rounds to bytes.
Picture Resize(const softhalf_context* context, const Picture& x, size_t rows, size_t cols) {
  Picture y = Picture::channels_last({1, 3, rows, cols});
  Check(resize(context, SOFTHALF_CUBIC, x, y, {SOFTHALF_ANTIALIAS}));
  std::for_each(y.data(), y.data() + 3 * rows * cols,
                [](float& value) { value = std::round(std::clamp(value, 0.0f, 255.0f)); });
  return y;
}

// Halves round to even, as in Python.
size_t Margin(size_t side) { return std::lrint(static_cast<double>(side - kSide) / 2); }

}  // namespace

OwnedTensor<softhalf::fp16> LoadImage(const softhalf_context* context, const std::string& path) {
  const OwnedTensor<uint8_t> bytes = Decode(path, kMostPixels);
  Picture x(bytes.layout());
  Check(copy(context, bytes, x));
  const size_t shorter = std::min(x.size(2), x.size(3));
  const size_t rows = kShortSide * x.size(2) / shorter, cols = kShortSide * x.size(3) / shorter;
  x = Resize(context, x, x.size(2), cols);
  x = Resize(context, x, rows, cols);

  const auto crop = x.slice(2, Margin(rows), kSide).slice(3, Margin(cols), kSide);
  auto image = OwnedTensor<softhalf::fp16>::channels_last({1, 3, kSide, kSide});
  Check(pointwise(context, SOFTHALF_DIVIDE, {crop, softhalf::scalar(255)}, crop));
  Check(pointwise(context, SOFTHALF_SUBTRACT, {crop, TensorView(kMean, {3, 1, 1})}, crop));
  Check(pointwise(context, SOFTHALF_DIVIDE, {crop, TensorView(kDeviation, {3, 1, 1})}, image));
  return image;
}
