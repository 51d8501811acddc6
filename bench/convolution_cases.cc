#include <memory>

#include "cases.h"

namespace bench {

constexpr const char* kUnit = "GFLOP/s";

Case Convolution(const Layer& layer, Storage storage) {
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
  return {
      "convolution/" + NameOf(storage) + "/" + layer.Name(),
      {{Dense(layer.X(), storage), Dense(layer.Weights()), Dense({layer.outputs}),
        Dense(layer.Y(), storage)},
       prepare,
       layer.Flops()},
      std::string("F.conv") + (layer.is_flat ? "1d" : "2d") + "(a, b, c, " + layer.Settings() + ")",
      kUnit};
}

Case ConvolutionGradient(const Layer& layer, Storage storage, bool of_input) {
  const softhalf_tensor x = Dense(layer.X(), storage), weights = Dense(layer.Weights(), storage);
  const auto call = [=](const softhalf_context* context, const Operands& o) {
    softhalf::Gradients gradients;
    (of_input ? gradients.dx : gradients.dweight) = o[3];
    return softhalf::convolution_backward(context, o[0], o[1], o[2], gradients, layer.Options());
  };
  return {(of_input ? "convolution/dx/" : "convolution/dweights/") + NameOf(storage) + "/" +
              layer.Name(),
          {{x, weights, Dense(layer.Y(), storage), of_input ? x : weights},
           Plainly(call),
           layer.Flops()},
          (of_input ? "G.conv2d_input(a.shape, b, c, " : "G.conv2d_weight(a, b.shape, c, ") +
              layer.Settings() + ")",
          kUnit};
}

Case TransposedConvolution(const Layer& layer, Storage storage) {
  softhalf::ConvolutionOptions options = {softhalf::window(2, layer.kernel / 2 - 1)};
  options.flags = SOFTHALF_TRANSPOSED;
  const auto call = [=](const softhalf_context* context, const Operands& o) {
    return softhalf::convolution(context, o[0], o[1], o[2], options);
  };
  return {"convolution/transposed/" + NameOf(storage) + "/" + layer.Name(),
          {{Dense(layer.Y(), storage), Dense(layer.Weights(), storage), Dense(layer.X(), storage)},
           Plainly(call),
           layer.Flops()},
          "F.conv_transpose2d(a, b, None, 2, " + std::to_string(layer.kernel / 2 - 1) + ")",
          kUnit};
}

}  // namespace bench
