#include <memory>

#include "peers/onednn_convolution.h"
#include "peers/pytorch.h"
#include "rows.h"

namespace bench {
namespace {

// Square, and padded to keep its size at stride 1. A flat one has a single spatial axis.
struct Layer {
  std::string Name() const {
    return std::to_string(inputs) + "to" + std::to_string(outputs) + "/" + std::to_string(side) +
           "/k" + std::to_string(kernel) + "s" + std::to_string(stride);
  }
  Shape Image(size_t channels, size_t size) const {
    return is_flat ? Shape{samples, channels, size} : Shape{samples, channels, size, size};
  }
  Shape X() const { return Image(inputs, side); }
  Shape Y() const { return Image(outputs, (side + stride - 1) / stride); }
  Shape Weights() const {
    Shape shape = Image(inputs / groups, kernel);
    shape[0] = outputs;
    return shape;
  }
  double Flops() const {
    const size_t pixels = CountOf(Dense(Y())) / outputs;
    return 2.0 * static_cast<double>(pixels * CountOf(Dense(Weights())));
  }
  softhalf::ConvolutionOptions Options() const {
    return {softhalf::window(stride, kernel / 2), groups};
  }
  // PyTorch's stride, padding, dilation and groups.
  std::string Settings() const {
    return std::to_string(stride) + ", " + std::to_string(kernel / 2) + ", 1, " +
           std::to_string(groups);
  }

  size_t inputs, outputs, side, kernel, stride;
  size_t groups = 1;
  bool is_flat = false;
  size_t samples = 1;
};

const Layer kResNet[] = {{3, 64, 224, 7, 2},   {64, 64, 56, 3, 1},   {64, 128, 56, 3, 2},
                         {64, 128, 56, 1, 2},  {128, 128, 28, 3, 1}, {128, 256, 28, 3, 2},
                         {128, 256, 28, 1, 2}, {256, 256, 14, 3, 1}, {256, 512, 14, 3, 2},
                         {256, 512, 14, 1, 2}, {512, 512, 7, 3, 1}};
const Layer kMobileNet[] = {
    {3, 32, 224, 3, 2},  {32, 16, 112, 1, 1}, {16, 96, 112, 1, 1}, {96, 24, 56, 1, 1},
    {24, 144, 56, 1, 1}, {144, 24, 56, 1, 1}, {144, 32, 28, 1, 1}, {32, 192, 28, 1, 1},
    {192, 32, 28, 1, 1}, {192, 64, 14, 1, 1}, {64, 384, 14, 1, 1}, {384, 64, 14, 1, 1},
    {384, 96, 14, 1, 1}, {96, 576, 14, 1, 1}, {576, 96, 14, 1, 1}, {576, 160, 7, 1, 1},
    {160, 960, 7, 1, 1}, {960, 160, 7, 1, 1}, {960, 320, 7, 1, 1}, {320, 1280, 7, 1, 1}};
const Layer kWhisper[] = {{80, 384, 3000, 3, 1, 1, true}, {384, 384, 3000, 3, 2, 1, true}};
// From MobileNetV2 and V3.
const Layer kDepthwise[] = {
    {32, 32, 112, 3, 1, 32},   {96, 96, 112, 3, 2, 96},   {144, 144, 56, 3, 1, 144},
    {144, 144, 56, 3, 2, 144}, {192, 192, 28, 3, 1, 192}, {384, 384, 14, 3, 1, 384},
    {576, 576, 14, 3, 2, 576}, {960, 960, 7, 3, 1, 960},  {72, 72, 56, 5, 2, 72},
    {120, 120, 28, 5, 1, 120}, {672, 672, 14, 5, 2, 672}, {960, 960, 7, 5, 1, 960}};

// With its channels last, the weights are packed.
TensorJob Forward(const Layer& layer, Storage storage) {
  const auto prepare = [=](const softhalf_context* context, const Operands& operands) {
    softhalf::ConvolutionOptions options = layer.Options();
    options.bias = operands[2];
    const auto packed = std::make_shared<softhalf::PackedFilters>();
    Require(packed->pack(context, operands[1], options));
    const softhalf::InputTensor weights =
        storage == kChannelsLast ? softhalf::InputTensor(*packed) : operands[1];
    return [=, kept = packed] {
      return softhalf::convolution(context, operands[0], weights, operands[3], options);
    };
  };
  return {{Dense(layer.X(), storage), Dense(layer.Weights()), Dense({layer.outputs}),
           Dense(layer.Y(), storage)},
          prepare,
          layer.Flops()};
}

std::string InPyTorch(const Layer& layer) {
  return std::string("F.conv") + (layer.is_flat ? "1d" : "2d") + "(a, b, c, " + layer.Settings() +
         ")";
}

void AddPacked(const std::string& model, const Layer& layer, double goal) {
  AddRow("convolution/" + model + "/" + layer.Name(), "GFLOP/s", [=] {
    const TensorJob job = Forward(layer, kChannelsLast);
    Contest contest = {job.Ours(), {}, {{{"oneDNN"}, goal}, {{"ncnn", "PyTorch"}, 0}}};
    AddOneDnnConvolution(contest.peers, job, layer.stride, layer.kernel / 2, layer.groups);
    job.AddPyTorch(contest.peers, InPyTorch(layer));
    const auto add_ncnn = [&](const std::string& name, const std::string& winograd) {
      const Operands operands = job.Make(SOFTHALF_FP32);
      AddPython(contest.peers, name,
                "ncnn_rows.convolution, " + std::to_string(layer.stride) + ", " +
                    std::to_string(layer.groups) + ", " + winograd,
                operands, job.Check(operands), job.work);
    };
    if (!HasNcnn() || layer.is_flat) return contest;
    add_ncnn("ncnn bf16", "False");
    if (layer.kernel == 3 && layer.stride == 1 && layer.groups == 1)
      add_ncnn("ncnn bf16 Winograd", "True");
    return contest;
  });
}

void AddGradients(Layer layer, Storage storage) {
  layer.samples = 8;
  const softhalf_tensor x = Dense(layer.X(), storage), weights = Dense(layer.Weights(), storage),
                        dy = Dense(layer.Y(), storage);
  const auto add = [&](const std::string& name, bool of_input) {
    const auto call = [=](const softhalf_context* context, const Operands& o) {
      softhalf::Gradients gradients;
      (of_input ? gradients.dx : gradients.dweight) = o[3];
      return softhalf::convolution_backward(context, o[0], o[1], o[2], gradients, layer.Options());
    };
    AddBesidePyTorch(
        "convolution/" + name + "/" + NameOf(storage) + "/" + layer.Name(), "GFLOP/s",
        {{x, weights, dy, of_input ? x : weights}, Plainly(call), layer.Flops()},
        std::string(of_input ? "G.conv2d_input(a.shape, b" : "G.conv2d_weight(a, b.shape") +
            ", c, " + layer.Settings() + ")");
  };
  add("dx", true);
  add("dweights", false);
}

// The transpose of a layer with an even kernel, which doubles the side.
void AddTransposed(const Layer& layer, Storage storage) {
  softhalf::ConvolutionOptions options = {softhalf::window(2, layer.kernel / 2 - 1)};
  options.flags = SOFTHALF_TRANSPOSED;
  const auto call = [=](const softhalf_context* context, const Operands& o) {
    return softhalf::convolution(context, o[0], o[1], o[2], options);
  };
  AddBesidePyTorch(
      "convolution/transposed/" + NameOf(storage) + "/" + layer.Name(), "GFLOP/s",
      {{Dense(layer.Y(), storage), Dense(layer.Weights(), storage), Dense(layer.X(), storage)},
       Plainly(call),
       layer.Flops()},
      "F.conv_transpose2d(a, b, None, 2, " + std::to_string(layer.kernel / 2 - 1) + ")");
}

}  // namespace

void AddConvolutionRows() {
  for (const Layer& layer : kResNet) AddPacked("dense/resnet18", layer, 0.9);
  for (const Layer& layer : kMobileNet) AddPacked("dense/mobilenetv2", layer, 0.9);
  for (const Layer& layer : kWhisper) AddPacked("dense/whisper", layer, 0.9);
  AddGeometricMean("convolution/dense/", 0.95);
  for (const Layer& layer : kDepthwise) AddPacked("depthwise", layer, 1);

  for (const Layer& layer : {kResNet[0], kResNet[1], kResNet[5], kResNet[10], kMobileNet[4],
                             kMobileNet[14], kWhisper[1], kDepthwise[2], kDepthwise[6]})
    AddBesidePyTorch("convolution/first/" + layer.Name(), "GFLOP/s", Forward(layer, kChannelsFirst),
                     InPyTorch(layer));
  for (const Storage storage : {kChannelsFirst, kChannelsLast}) {
    for (const Layer& layer : {kResNet[1], kResNet[5], kResNet[10], kMobileNet[4], kDepthwise[4]})
      AddGradients(layer, storage);
    AddTransposed({64, 128, 64, 4, 2}, storage);
    AddTransposed({128, 256, 56, 2, 2}, storage);
  }

  for (const Layer& layer : kResNet) {
    AddRow("threads/convolution/" + layer.Name(), "GFLOP/s", [=] {
      static const softhalf::Context two(2);
      const TensorJob job = Forward(layer, kChannelsLast);
      return Contest{job.Ours(two), AsPeers(job.Ours(), "on one thread"), {{{"*"}, 0}}};
    });
  }
  AddGeometricMean("threads/convolution/", 1.7);
  AddGrowth("convolution/dense", "GFLOP/s", Forward({64, 64, 178, 3, 1}, kChannelsLast),
            Forward(kResNet[1], kChannelsLast));
  AddGrowth("convolution/depthwise", "GFLOP/s", Forward({144, 144, 178, 3, 1, 144}, kChannelsLast),
            Forward(kDepthwise[2], kChannelsLast));
}

}  // namespace bench
