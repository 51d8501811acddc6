// Pooling, norms, pointwise operators and reductions, beside PyTorch's fp32.
#include "cases.h"
#include "rows.h"

namespace bench {
namespace {

void AddImages(Storage storage) {
  for (const Direction direction : {kForward, kBackward}) {
    AddBesidePyTorch(Pooling(SOFTHALF_MAX_POOL, {1, 64, 112, 112}, storage, 3, 2, direction));
    AddBesidePyTorch(Pooling(SOFTHALF_AVERAGE_POOL, {1, 128, 56, 56}, storage, 2, 2, direction));
    for (const Shape& shape : {Shape{8, 512, 7, 7}, {1, 96, 56, 56}})
      AddBesidePyTorch(Pooling(SOFTHALF_ADAPTIVE_AVERAGE_POOL, shape, storage, 1, 1, direction));
  }
  AddBesidePyTorch(Resize(SOFTHALF_NEAREST, {1, 64, 40, 40}, storage, 80, false), 0);
  AddBesidePyTorch(Resize(SOFTHALF_LINEAR, {1, 64, 40, 40}, storage, 80, false), 0);
  AddBesidePyTorch(Resize(SOFTHALF_CUBIC, {1, 3, 480, 480}, storage, 224, true), 0);
  for (const Shape& shape : {Shape{8, 64, 56, 56}, {8, 512, 7, 7}}) {
    AddBesidePyTorch(FrozenBatchNorm(shape, storage));
    for (const size_t groups : {0, 32}) {
      for (const Direction direction : {kForward, kBackward})
        AddBesidePyTorch(ChannelNorm(shape, storage, groups, direction));
    }
  }
}

void AddPointwise() {
  const Shape all = {512, 1024};
  for (const Case& work : PointwiseOperators(all, all)) AddBesidePyTorch(work);
  AddBesidePyTorch(Pointwise("subtract/rows-of-4", SOFTHALF_SUBTRACT, {{131072, 4}, {4}}, "a - b"));
  AddBesidePyTorch(
      Pointwise("multiply/columns-of-4", SOFTHALF_MULTIPLY, {{131072, 4}, {131072, 1}}, "a * b"));
  AddBesidePyTorch(
      Pointwise("multiply/channels", SOFTHALF_MULTIPLY, {{8, 64, 32, 32}, {64, 1, 1}}, "a * b"));
  AddGrowth("pointwise", Pointwise("", SOFTHALF_EXP, {{5120, 1024}}, ""),
            Pointwise("", SOFTHALF_EXP, {all}, ""));
}

void AddAlongAxes() {
  for (const auto& [shape, axis] : {std::pair<Shape, uint32_t>{{512, 1024}, 1},
                                    {{512, 1024}, 0},
                                    {{65536, 8}, 1},
                                    {{8, 65536}, 0}}) {
    for (const softhalf_reducer reducer : kReducers)
      AddBesidePyTorch(Reduction(reducer, shape, axis));
    AddBesidePyTorch(CumulativeSum(shape, axis));
    AddBesidePyTorch(AxisSoftmax(shape, axis));
  }
  AddGrowth("reduce", Reduction(SOFTHALF_VARIANCE, {2, 5242880}, 1),
            Reduction(SOFTHALF_VARIANCE, {2, 524288}, 1));
  for (const size_t width : {1, 64}) AddBesidePyTorch(ScatterAdd(2000000 / width, 5000, width), 0);
  AddGrowth("scatter-add", ScatterAdd(2000000, 5000, 16), ScatterAdd(200000, 5000, 16));
}

}  // namespace

void AddTensorRows() {
  for (const Storage storage : {kChannelsFirst, kChannelsLast}) AddImages(storage);
  AddPointwise();
  AddAlongAxes();
}

}  // namespace bench
