#include "image.h"

#include <algorithm>
#include <cmath>
#include <memory>

#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_SIMD  // so that every CPU decodes the same pixels
#define STBI_FAILURE_USERMSG
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#endif
#include <stb/stb_image.h>

namespace {

using softhalf::TensorView;
using Picture = OwnedTensor<float>;

constexpr size_t kSide = 224, kShortSide = 235;  // 224 / 0.95, which is the model's crop_pct
constexpr uint64_t kMostPixels = 100'000'000, kMostAspect = 100;
constexpr float kMean[] = {0.485f, 0.456f, 0.406f}, kDeviation[] = {0.229f, 0.224f, 0.225f};

Picture Decode(const softhalf_context* context, const std::string& path) {
  const auto fail = [&] { throw std::runtime_error(path + ": " + stbi_failure_reason()); };
  int cols = 0, rows = 0, channels = 0;
  if (stbi_info(path.c_str(), &cols, &rows, &channels) == 0) fail();
  const uint64_t shorter = std::min(rows, cols), longer = std::max(rows, cols);
  Require(shorter * longer <= kMostPixels, path + ": it has over 100 million pixels");
  Require(longer <= kMostAspect * shorter, path + ": one side is over 100 times the other");
  const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &cols, &rows, &channels, 3), stbi_image_free);
  if (pixels == nullptr) fail();
  const auto bytes = TensorView<uint8_t>::channels_last(
      pixels.get(), {1, 3, static_cast<size_t>(rows), static_cast<size_t>(cols)});
  Picture picture(bytes.layout());
  Check(copy(context, bytes, picture));
  return picture;
}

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
  Picture x = Decode(context, path);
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
