#include "cases.h"

#include "peers/onednn.h"
#include "peers/pytorch.h"
#include "rows.h"

namespace bench {
namespace {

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

void AddPacked(const std::string& model, const Layer& layer, double goal) {
  AddRow("convolution/" + model + "/" + layer.Name(), "GFLOP/s", [=] {
    const Case work = Convolution(layer, kChannelsLast);
    const TensorJob& job = work.job;
    Contest contest = {job.Ours(), {}, {{{"oneDNN"}, goal}, {{"ncnn", "PyTorch"}, 0}}};
    AddOneDnnConvolution(contest.peers, job, layer.stride, layer.kernel / 2, layer.groups);
    job.AddPyTorch(contest.peers, work.expression);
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

}  // namespace

void AddConvolutionRows() {
  for (const Layer& layer : kResNet) AddPacked("dense/resnet18", layer, 0.9);
  for (const Layer& layer : kMobileNet) AddPacked("dense/mobilenetv2", layer, 0.9);
  for (const Layer& layer : kWhisper) AddPacked("dense/whisper", layer, 0.9);
  AddGeometricMean("convolution/dense/", 0.95);
  for (const Layer& layer : kDepthwise) AddPacked("depthwise", layer, 1);

  for (const Layer& layer : {kResNet[0], kResNet[1], kResNet[5], kResNet[10], kMobileNet[4],
                             kMobileNet[14], kWhisper[1], kDepthwise[2], kDepthwise[6]})
    AddBesidePyTorch(Convolution(layer, kChannelsFirst));
  for (const Storage storage : {kChannelsFirst, kChannelsLast}) {
    for (Layer layer : {kResNet[1], kResNet[5], kResNet[10], kMobileNet[4], kDepthwise[4]}) {
      layer.samples = 8;
      for (const bool of_input : {true, false})
        AddBesidePyTorch(ConvolutionGradient(layer, storage, of_input));
    }
    AddBesidePyTorch(TransposedConvolution({64, 128, 64, 4, 2}, storage));
    AddBesidePyTorch(TransposedConvolution({128, 256, 56, 2, 2}, storage));
  }

  for (const Layer& layer : kResNet) {
    AddRow("threads/convolution/" + layer.Name(), "GFLOP/s", [=] {
      static const softhalf::Context two(2);
      const TensorJob job = Convolution(layer, kChannelsLast).job;
      return Contest{job.Ours(two), AsPeers(job.Ours(), "on one thread"), {{{"*"}, 0}}};
    });
  }
  AddGeometricMean("threads/convolution/", 1.7);
  AddGrowth("convolution/dense", Convolution({64, 64, 178, 3, 1}, kChannelsLast),
            Convolution(kResNet[1], kChannelsLast));
  AddGrowth("convolution/depthwise", Convolution({144, 144, 178, 3, 1, 144}, kChannelsLast),
            Convolution(kDepthwise[2], kChannelsLast));
}

}  // namespace bench
