// Convolution, forward and backward. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

struct Layer {
  Shape x, weights;
  size_t stride, padding, dilation, groups;
  softhalf_flags flags;
};

softhalf_convolution_args ArgsOf(const Layer& layer, const Types& types, Storage storage,
                                 Storage filters) {
  softhalf_window window = softhalf_even_window(layer.stride, layer.padding);
  for (size_t& dilation : window.dilation) dilation = layer.dilation;
  softhalf_convolution_args args =
      softhalf_convolution_defaults(Stored(types(), layer.x, storage), {}, window);
  args.weights = Stored(types(), layer.weights, filters);
  args.groups = layer.groups;
  args.flags = layer.flags;
  args.y = softhalf_convolution_output(&args);
  args.y = Stored(types(), ShapeOf(args.y), storage);
  return args;
}

void Forward(Trial& trial, const softhalf_context* context, softhalf_convolution_args& args,
             bool packs) {
  const Tensor x = trial.Random(Flat(args.x), -3, 1),
               weights = trial.Random(Flat(args.weights), -3, 1);
  const Tensor bias = trial.Random(Flat(args.bias)), y = trial.Random(Flat(args.y));
  // The residual is y itself, if it has the same type.
  const Tensor residual =
      args.residual.dtype == args.y.dtype ? y : trial.Random(Flat(args.residual));
  Tensor given = weights;
  if (packs && !IsOnDevice()) {
    given = trial.Zeros(Flat(args.weights.dtype, 2 * weights.layout.cols + 32));
    trial.Expect(CPU_OPERATION(convolution_pack)(
        context, &args, weights.data, given.data,
        given.layout.cols * softhalf_dtype_size(args.weights.dtype)));
    args.weights = softhalf_packed_weights(args.weights);
  }
  trial.Expect(
      OPERATION(convolution)(context, &args, x.data, given.data, bias.data, residual.data, y.data));
  trial.Absorb(y);
}

void Backward(Trial& trial, const softhalf_context* context,
              const softhalf_convolution_backward_args& args) {
  const Tensor x = trial.Random(Flat(args.x), -3, 1),
               weights = trial.Random(Flat(args.weights), -3, 1);
  const Tensor dy = trial.Random(Flat(args.dy), -3, 1), dx = trial.Zeros(Flat(args.dx));
  const Tensor dweights = trial.Random(Flat(args.dweights)), dbias = trial.Random(Flat(args.dbias));
  trial.Expect(OPERATION(convolution_backward)(context, &args, x.data, weights.data, dy.data,
                                               dx.data, dweights.data, dbias.data));
  trial.AbsorbEach(dx, dweights, dbias);
}

// Both passes, in both layouts. The first half of the rounds has plain weights, and the second
// packed.
void TryLayer(Trial& trial, const Layer& layer, size_t rounds, size_t workspace = SIZE_MAX) {
  for (size_t round = 0; round < rounds; ++round) {
    const Types types(trial);
    const Storage storage = round % 2 == 0 ? kLast : kFirst;
    softhalf_convolution_args args = ArgsOf(layer, types, storage, trial.OneIn(3) ? kLast : kFirst);
    const size_t bytes = 8 * (layer.x.Count() + ShapeOf(args.y).Count()) +
                         12 * layer.weights.Count() + 12 * args.y.sizes[1] + 200;
    args.flags |= trial.AnyOf(SOFTHALF_FLUSH_TINY);
    args.bias = Stored(types.OrNone(3), {{args.y.sizes[1]}});
    const Storage added = trial.OneIn(4) ? kReversed : storage;
    args.residual = Stored(types.OrNone(2), ShapeOf(args.y), added);
    if (args.residual.dtype == args.y.dtype) args.residual = args.y;
    args.function = trial.Pick<softhalf_function>(
        {0, SOFTHALF_RELU, SOFTHALF_RELU6, SOFTHALF_LEAKY_RELU, SOFTHALF_SILU});
    args.negative_slope = 0.2f;
    // The SiLU of a long sum can be subnormal, which would fail a device that flushes.
    if (args.function == SOFTHALF_SILU && layer.weights.Count() > 1000)
      args.flags |= SOFTHALF_FLUSH_TINY;
    const softhalf_context* context =
        workspace == SIZE_MAX ? trial.context() : trial.ConfinedContext(0, workspace);
    softhalf_convolution_backward_args backward = softhalf_convolution_backward_defaults(&args);
    backward.flags |= trial.AnyOf(SOFTHALF_ACCUMULATE);
    if (trial.Reserve(bytes)) Forward(trial, context, args, 2 * round >= rounds);
    if (trial.Reserve(bytes)) Backward(trial, context, backward);
  }
}

constexpr softhalf_flags kTransposed = SOFTHALF_TRANSPOSED;

void Small(Trial& trial) {
  constexpr Layer kLayers[] = {
      {{{1, 3, 7, 6}}, {{5, 3, 3, 3}}, 1, 1, 1, 1, 0},
      {{{2, 4, 19}}, {{6, 2, 3}}, 2, 2, 2, 2, 0},
      {{{1, 2, 3, 4, 3}}, {{3, 2, 2, 2, 3}}, 1, 1, 1, 1, 0},
      {{{2, 9, 3, 3}}, {{18, 9, 1, 1}}, 1, 0, 1, 1, 0},
      {{{1, 4, 3, 4}}, {{4, 3, 3, 2}}, 3, 1, 1, 1, kTransposed},
      {{{1, 1, 40}}, {{4, 1, 10}}, 5, 3, 1, 1, 0},
      {{{1, 6, 5, 7}}, {{6, 1, 3, 3}}, 1, 1, 1, 6, 0},
      {{{2, 3, 6, 6}}, {{6, 1, 3, 3}}, 2, 2, 2, 3, 0},
      {{{2, 5, 1, 1}}, {{7, 5, 1, 1}}, 1, 0, 1, 1, 0},
  };
  for (const Layer& layer : kLayers) TryLayer(trial, layer, 4);
}

// Several runs, slabs, pieces and tasks.
void Dense(Trial& trial) {
  TryLayer(trial, {{{1, 33, 4, 9}}, {{35, 33, 3, 3}}, 1, 1, 1, 1, 0}, 4);
  TryLayer(trial, {{{1, 3, 20, 37}}, {{9, 3, 5, 5}}, 2, 2, 1, 1, 0}, 2);
  TryLayer(trial, {{{1, 40, 3, 3}}, {{270, 40, 1, 5}}, 1, 1, 1, 1, 0}, 2);
  TryLayer(trial, {{{2, 17, 13, 12}}, {{17, 17, 1, 1}}, 1, 0, 1, 1, 0}, 2, 30000);
  TryLayer(trial, {{{1, 24, 16, 16}}, {{12, 8, 2, 2}}, 1, 1, 1, 3, 0}, 2);
  TryLayer(trial, {{{1, 70, 20}}, {{70, 17, 3}}, 2, 1, 1, 1, kTransposed}, 2, 24000);
}

void Depthwise(Trial& trial) {
  TryLayer(trial, {{{1, 70, 7, 7}}, {{70, 1, 3, 3}}, 1, 1, 1, 70, 0}, 4);
  TryLayer(trial, {{{1, 32, 5, 140}}, {{32, 1, 3, 3}}, 2, 1, 1, 32, 0}, 2);
  TryLayer(trial, {{{2, 9, 3, 9, 9}}, {{9, 1, 2, 5, 2}}, 1, 1, 1, 9, 0}, 2);
  TryLayer(trial, {{{1, 3, 400}}, {{3, 1, 3}}, 1, 190, 150, 3, 0}, 2);
}

// One 16-bit type and a clamp, as models have them, which has kernels of its own.
void Usual(Trial& trial) {
  constexpr Layer kLayers[] = {
      {{{1, 8, 4, 30}}, {{8, 1, 3, 3}}, 1, 1, 1, 8, 0},
      {{{1, 16, 4, 9}}, {{16, 1, 3, 3}}, 2, 1, 1, 16, 0},
      {{{1, 8, 3, 25}}, {{8, 1, 5, 5}}, 1, 2, 1, 8, kTransposed},
      {{{1, 8, 5, 9}}, {{8, 1, 5, 5}}, 2, 2, 1, 8, 0},
      {{{1, 3, 7, 25}}, {{24, 3, 3, 3}}, 2, 1, 1, 1, 0},
      {{{2, 16, 2, 13}}, {{16, 16, 3, 3}}, 1, 1, 1, 1, 0},
  };
  for (const Layer& layer : kLayers) {
    for (size_t round = 0; round < 6 && trial.Reserve(16000); ++round) {
      const Types types(trial, kFloats[round % 2]);
      softhalf_convolution_args args = ArgsOf(layer, types, round < 4 ? kLast : kFirst, kFirst);
      args.bias = Stored(types(), {{args.y.sizes[1]}});
      if (round / 2 == 1) args.residual = args.y;
      args.function = trial.Pick<softhalf_function>({0, SOFTHALF_RELU, SOFTHALF_RELU6});
      Forward(trial, trial.context(), args, true);
    }
  }
}

// Pieces that are all padding, tasks that get rows, a group or nothing, odd layouts, and no
// samples.
void Edges(Trial& trial) {
  constexpr Layer kLayers[] = {
      {{{1, 2, 3}}, {{2, 1, 3}}, 1, 1100, 1, 2, 0},
      {{{1, 3, 4}}, {{2, 3, 3}}, 1, 200, 1, 1, 0},
      {{{1, 2, 21, 20}}, {{16, 2, 1, 1}}, 1, 0, 1, 1, 0},
      {{{1, 96, 12, 12}}, {{24, 16, 3, 3}}, 1, 1, 1, 6, 0},
      {{{1, 16, 30, 30}}, {{8, 16, 5, 5}}, 1, 2, 1, 1, 0},
      {{{1, 8000, 4}}, {{16, 8000, 2}}, 1, 1, 1, 1, 0},
  };
  for (const Layer& layer : kLayers) {
    for (const Storage storage : {kFirst, kReversed}) {
      if (!trial.Reserve(2 * layer.weights.Count() + 90000)) return;
      softhalf_convolution_args args = ArgsOf(layer, Types(trial, SOFTHALF_BF16), storage, kFirst);
      Forward(trial, trial.context(), args, layer.weights.Count() < 1000);
    }
  }
  if (!trial.Reserve(1000)) return;
  softhalf_convolution_args args = ArgsOf(kLayers[1], Types(trial), kFirst, kFirst);
  args.x.sizes[0] = args.y.sizes[0] = 0;
  Forward(trial, trial.context(), args, false);
  Backward(trial, trial.context(), softhalf_convolution_backward_defaults(&args));
}

}  // namespace

const Case convolution_cases[] = {
    {"convolution/small", Small},         {"convolution/dense", Dense},
    {"convolution/depthwise", Depthwise}, {"convolution/usual", Usual},
    {"convolution/edges", Edges},         {nullptr, nullptr},
};

}  // namespace check
