// timm's ResNet-18 and ResNet-34 in fp16, with each batch norm folded into its convolution.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_RESNET_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_RESNET_H_

#include <optional>

#include "common.h"

using Images = OwnedTensor<softhalf::fp16>;

class ResNet {
 public:
  // The checkpoint must outlive it.
  ResNet(const softhalf_context* context, const Checkpoint& file) : context_(context) {
    Require(file.find("layer1.0.conv1.weight") && !file.find("layer1.0.conv3.weight"),
            "this is not timm's ResNet-18 or ResNet-34");
    stem_ = Load(file, "conv1", "bn1", 2);
    for (int stage = 1; stage <= 4; ++stage) {
      for (int index = 0;; ++index) {
        const std::string name = "layer" + std::to_string(stage) + "." + std::to_string(index);
        if (index > 0 && file.find(name + ".conv1.weight") == nullptr) break;
        const size_t stride = stage > 1 && index == 0 ? 2 : 1;
        Block& block = blocks_.emplace_back();
        block.first = Load(file, name + ".conv1", name + ".bn1", stride);
        block.second = Load(file, name + ".conv2", name + ".bn2", 1);
        if (stride == 2)
          block.shortcut = Load(file, name + ".downsample.0", name + ".downsample.1", 2);
      }
    }
    head_ = softhalf::Input(Weight(file, "fc.weight")).transposed();
    head_bias_ = Weight(file, "fc.bias");
  }

  // The logits of normalised images.
  OwnedTensor<float> Forward(const softhalf::InputTensor& images) const {
    const Images stem = Convolve(stem_, images, SOFTHALF_RELU);
    const softhalf::PoolingOptions pool(3, softhalf::window(2, 1));
    Images x(pooling_output(stem, pool));
    Check(pooling(context_, SOFTHALF_MAX_POOL, stem, x, pool));
    for (const Block& block : blocks_) {
      const Images inner = Convolve(block.first, x, SOFTHALF_RELU);
      if (block.shortcut) x = Convolve(*block.shortcut, x, 0);
      x = Convolve(block.second, inner, SOFTHALF_RELU, x);
    }
    OwnedTensor<float> features({x.size(0), x.size(1)}), logits({x.size(0), head_.layout.cols});
    Check(reduce(context_, SOFTHALF_MEAN, x, {2, 3}, features));
    Check(gemm(context_, features, head_, logits, {head_bias_}));
    return logits;
  }

 private:
  struct Layer {
    softhalf::PackedFilters filters;
    OwnedTensor<float> bias;
    softhalf_window window;
  };

  struct Block {
    Layer first, second;
    std::optional<Layer> shortcut;
  };

  Layer Load(const Checkpoint& file, const std::string& name, const std::string& norm,
             size_t stride) const {
    const auto& weights = Weight(file, name + ".weight");
    Require(weights.shape.size() == 4, name + ".weight must have four axes");
    const auto of_norm = [&](const char* part) {
      return Weight(file, norm + part, {weights.shape[0]});
    };
    Layer layer = {
        {}, OwnedTensor<float>({weights.shape[0]}), softhalf::window(stride, weights.shape[2] / 2)};
    const OwnedTensor<softhalf::fp16> folded(weights.layout());
    Check(fold_batch_norm(context_, weights, {},
                          {of_norm(".running_mean"), of_norm(".running_var")},
                          {of_norm(".weight"), of_norm(".bias")}, folded, layer.bias));
    Check(layer.filters.pack(context_, folded));
    return layer;
  }

  Images Convolve(const Layer& layer, const softhalf::InputTensor& x, softhalf_function function,
                  const softhalf::InputTensor& residual = {}) const {
    const softhalf::ConvolutionOptions options = {layer.window, 1, layer.bias, function, residual};
    Images y(convolution_output(x, layer.filters, options));
    Check(convolution(context_, x, layer.filters, y, options));
    return y;
  }

  const softhalf_context* context_;
  Layer stem_;
  std::vector<Block> blocks_;
  softhalf::Input head_, head_bias_;
};

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_RESNET_H_
