#include <map>

#include "cases.h"

namespace bench {
namespace {

using Context = const softhalf_context*;
using std::to_string;

std::string Place(const Shape& shape, Storage storage) {
  return "/" + NameOf(storage) + "/" + NameOf(shape);
}

Shape Without(Shape shape, uint32_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

// `name` is also that of PyTorch's method.
Case AlongAxis(const std::string& name, const Shape& shape, uint32_t axis, const softhalf_tensor& y,
               const std::function<softhalf::Status(Context, const Operands&)>& call) {
  return {"reduce/" + name + "/" + NameOf(shape) + "/axis" + to_string(axis),
          {{Dense(shape), y}, Plainly(call), Elements(Dense(shape))},
          "a." + name + "(dim=" + to_string(axis) + ")"};
}

}  // namespace

Case Pooling(softhalf_pooling_kind kind, const Shape& shape, Storage storage, size_t kernel,
             size_t stride, Direction direction) {
  const bool is_global = kind == SOFTHALF_ADAPTIVE_AVERAGE_POOL, is_max = kind == SOFTHALF_MAX_POOL;
  const size_t padding = (kernel - 1) / 2,
               side = is_global ? 1 : (shape[2] + 2 * padding - kernel) / stride + 1;
  softhalf::PoolingOptions options = {kernel, softhalf::window(stride, padding)};
  options.flags = SOFTHALF_COUNT_PADDING;
  const Shape pooled = {shape[0], shape[1], side, side};
  const softhalf_tensor x = Dense(shape, storage), y = Dense(pooled, storage);
  const auto forward = [=](Context context, const Operands& o) {
    return pooling(context, kind, o[0], o[1], options);
  };
  Case work = {
      (is_max ? "pooling/max" : "pooling/average") + to_string(kernel) + "s" + to_string(stride),
      {{x, y}, Plainly(forward), Elements(x)},
      (is_max ? "F.max_pool2d(a, " : "F.avg_pool2d(a, ") + to_string(kernel) + ", " +
          to_string(stride) + ", " + to_string(padding) + ")"};
  if (is_global) work = {"pooling/global", work.job, "F.adaptive_avg_pool2d(a, 1)"};
  work.name += Place(shape, storage) + SuffixOf(direction);
  if (direction == kForward) return work;
  const auto backward = [=](Context context, const Operands& o) {
    const Operand indices = {Array(SOFTHALF_INT32, CountOf(y)),
                             Dense(pooled, storage, SOFTHALF_INT32)};
    softhalf::PoolingOptions saved = options;
    if (is_max) saved.indices = indices;
    Require(pooling(context, kind, o[0], Operand{Array(o[1].layout.dtype, CountOf(y)), o[1].layout},
                    saved));
    return [=, kept = indices] { return pooling_backward(context, kind, o[1], o[2], saved); };
  };
  return {work.name, {{x, y, x}, backward, Elements(x)}, "backward: " + work.expression};
}

Case Resize(softhalf_interpolation interpolation, const Shape& shape, Storage storage, size_t side,
            bool antialias) {
  const std::string mode = interpolation == SOFTHALF_NEAREST  ? "nearest"
                           : interpolation == SOFTHALF_LINEAR ? "bilinear"
                                                              : "bicubic";
  const softhalf_tensor y = Dense({shape[0], shape[1], side, side}, storage);
  const auto call = [=](Context context, const Operands& o) {
    return softhalf::resize(context, interpolation, o[0], o[1],
                            {antialias ? softhalf_flags{SOFTHALF_ANTIALIAS} : 0});
  };
  return {"resize/" + mode + Place(shape, storage) + "/to" + to_string(side),
          {{Dense(shape, storage), y}, Plainly(call), Elements(y)},
          "F.interpolate(a, " + to_string(side) + ", mode=\"" + mode +
              "\", antialias=" + (antialias ? "True)" : "False)")};
}

Case FrozenBatchNorm(const Shape& shape, Storage storage) {
  const softhalf_tensor x = Dense(shape, storage), channels = Dense({shape[1]});
  const auto call = [](Context context, const Operands& o) {
    return softhalf::batch_norm(context, o[0], {o[1], o[2]}, o[3], {o[1], o[2]});
  };
  return {"norm/batch-frozen" + Place(shape, storage),
          {{x, channels, channels, x}, Plainly(call), Elements(x), true},
          "F.batch_norm(a, b, c, b, c)"};
}

Case ChannelNorm(const Shape& shape, Storage storage, size_t groups, Direction direction) {
  const softhalf_tensor x = Dense(shape, storage), channels = Dense({shape[1]});
  const std::string name =
      (groups == 0 ? "norm/batch" : "norm/group") + Place(shape, storage) + SuffixOf(direction);
  const auto expression = [&](const std::string& weights) {
    return groups == 0 ? "F.batch_norm(a, None, None, " + weights + ", True)"
                       : "F.group_norm(a, " + to_string(groups) + ", " + weights + ")";
  };
  const Array statistics(SOFTHALF_FP32, 2 * shape[0] * shape[1]);
  const auto normalise = [=](Context context, const Operand& from, const Operand& weight,
                             const Operand& to) {
    const softhalf::ChannelNormOptions options = {weight, weight, statistics.floats()};
    return groups == 0 ? batch_norm_training(context, from, {}, to, options)
                       : group_norm(context, from, groups, to, options);
  };
  const auto forward = [=](Context context, const Operands& o) {
    return normalise(context, o[0], o[1], o[2]);
  };
  if (direction == kForward)
    return {name, {{x, channels, x}, Plainly(forward), Elements(x)}, expression("b, b")};
  const auto backward = [=](Context context, const Operands& o) {
    Require(normalise(context, o[0], o[2], o[5]));
    const softhalf::ChannelNormOptions options = {o[2], {}, statistics.floats()};
    return [=] {
      return groups == 0
                 ? batch_norm_backward(context, o[0], o[1], {o[5], o[3], o[4]}, options)
                 : group_norm_backward(context, o[0], groups, o[1], {o[5], o[3], o[4]}, options);
    };
  };
  return {name,
          {{x, x, channels, channels, channels, x}, backward, Elements(x)},
          "backward: " + expression("c, d")};
}

Case Pointwise(const std::string& name, softhalf_operator op, const std::vector<Shape>& inputs,
               const std::string& expression, softhalf::PointwiseOptions options) {
  const auto call = [=](Context context, const Operands& o) {
    const auto input = [&](size_t i) { return i + 1 < o.size() ? o[i] : softhalf::InputTensor(); };
    return pointwise(context, op, {input(0), input(1), input(2)}, o.back(), options);
  };
  TensorJob job = {
      {}, Plainly(call), Elements(Dense(inputs[0])), op >= SOFTHALF_DIVIDE && op <= SOFTHALF_LOG};
  for (const Shape& shape : inputs) job.layouts.push_back(Dense(shape));
  job.layouts.push_back(job.layouts[0]);
  return {"pointwise/" + name, job, expression};
}

std::vector<Case> PointwiseOperators(const Shape& all, const Shape& second) {
  return {
      Pointwise("subtract", SOFTHALF_SUBTRACT, {all, second}, "a - b"),
      Pointwise("divide", SOFTHALF_DIVIDE, {all, second}, "a / b"),
      Pointwise("maximum", SOFTHALF_MAXIMUM, {all, second}, "torch.maximum(a, b)"),
      Pointwise("add-scaled", SOFTHALF_ADD_SCALED, {all, second}, "torch.add(a, b, alpha=0.5)",
                {0.5f}),
      Pointwise("clamp", SOFTHALF_CLAMP, {all, {}, {}}, "a.clamp(b.item(), c.item())"),
      Pointwise("lerp", SOFTHALF_LERP, {all, second, {}}, "a.lerp(b, c.item())"),
      Pointwise("pow", SOFTHALF_POW, {all, second}, "a ** b"),
      Pointwise("sqrt", SOFTHALF_SQRT, {all}, "a.sqrt()"),
      Pointwise("rsqrt", SOFTHALF_RSQRT, {all}, "a.rsqrt()"),
      Pointwise("exp", SOFTHALF_EXP, {all}, "a.exp()"),
      Pointwise("log", SOFTHALF_LOG, {all}, "a.log()"),
      Pointwise("sin", SOFTHALF_SIN, {all}, "a.sin()"),
      Pointwise("hardswish", SOFTHALF_ACTIVATE, {all}, "F.hardswish(a)", {1, SOFTHALF_HARDSWISH}),
      Pointwise("leaky-relu", SOFTHALF_ACTIVATE, {all}, "F.leaky_relu(a, 0.1)",
                {0.1f, SOFTHALF_LEAKY_RELU})};
}

Case Copy(const Shape& shape, const std::vector<uint32_t>& order) {
  const softhalf_tensor x = softhalf_permuted(Dense(shape), order.data());
  const auto call = [](Context context, const Operands& o) {
    return softhalf::copy(context, o[0], o[1]);
  };
  return {"copy/" + NameOf(shape) + "/as" + NameOf(Shape(order.begin(), order.end())),
          {{x, Dense(Shape(x.sizes, x.sizes + x.rank))}, Plainly(call), Elements(x)},
          "b.copy_(a)"};
}

Case Reduction(softhalf_reducer reducer, const Shape& shape, uint32_t axis) {
  const std::map<softhalf_reducer, std::string> names = {
      {SOFTHALF_SUM, "sum"},  {SOFTHALF_VARIANCE, "var"},  {SOFTHALF_NORM, "norm"},
      {SOFTHALF_MAX, "amax"}, {SOFTHALF_ARGMAX, "argmax"}, {SOFTHALF_LOGSUMEXP, "logsumexp"}};
  const softhalf_dtype dtype = reducer == SOFTHALF_ARGMAX ? SOFTHALF_INT64 : SOFTHALF_NONE;
  return AlongAxis(names.at(reducer), shape, axis,
                   Dense(Without(shape, axis), kChannelsFirst, dtype),
                   [=](Context context, const Operands& o) {
                     return softhalf::reduce(context, reducer, o[0], {axis}, o[1]);
                   });
}

Case CumulativeSum(const Shape& shape, uint32_t axis) {
  return AlongAxis("cumsum", shape, axis, Dense(shape), [=](Context context, const Operands& o) {
    return softhalf::cumulative_sum(context, o[0], axis, o[1]);
  });
}

Case AxisSoftmax(const Shape& shape, uint32_t axis) {
  return AlongAxis("softmax", shape, axis, Dense(shape), [=](Context context, const Operands& o) {
    return softhalf::axis_softmax(context, o[0], axis, o[1]);
  });
}

Case CrossEntropy(const Shape& shape) {
  const softhalf_tensor x = Dense(shape),
                        targets = Dense(Without(shape, 1), kChannelsFirst, SOFTHALF_INT64);
  const Array losses(SOFTHALF_FP32, CountOf(targets) + 1);
  const auto call = [=](Context context, const Operands& o) {
    return softhalf::axis_cross_entropy(
        context, o[0], 1, static_cast<const int64_t*>(o[1].values.data()), losses.floats() + 1,
        losses.floats(), {o[2], 1, -100, SOFTHALF_REDUCE_SUM});
  };
  return {"cross-entropy/" + NameOf(shape),
          {{x, targets, x}, Plainly(call), Elements(x), false, shape[1]},
          "torch.autograd.grad(F.cross_entropy(a.requires_grad_(), b, reduction=\"sum\"), a)[0]"};
}

Case ScatterAdd(size_t count, size_t places, size_t width) {
  const auto call = [](Context context, const Operands& o) {
    return softhalf::scatter_add(context, o[0], o[1], 0, o[2]);
  };
  const softhalf_tensor x = Dense({count, width});
  return {"scatter-add/" + NameOf({count, width}) + "/to" + to_string(places),
          {{x, Dense({count, 1}, kChannelsFirst, SOFTHALF_INT64), Dense({places, width})},
           Plainly(call),
           Elements(x),
           false,
           places},
          "torch.zeros_like(c).index_add_(0, b[:, 0], a)"};
}

Case Dropout(const Shape& shape) {
  const auto call = [](Context context, const Operands& o) {
    return softhalf::dropout(context, o[0], 0.1f, {}, o[1]);
  };
  const softhalf_tensor x = Dense(shape);
  Case work = {
      "dropout/" + NameOf(shape), {{x, x}, Plainly(call), Elements(x)}, "F.dropout(a, 0.1)"};
  work.job.is_checked = false;
  return work;
}

Case RandomFill(const Shape& shape, bool is_normal) {
  const auto call = [=](Context context, const Operands& o) {
    return is_normal ? softhalf::fill_normal(context, o[0], {})
                     : softhalf::fill_uniform(context, o[0], {});
  };
  const std::string name = is_normal ? "normal" : "uniform";
  Case work = {name + "/" + NameOf(shape),
               {{Dense(shape)}, Plainly(call), Elements(Dense(shape))},
               "a." + name + "_()"};
  work.job.is_checked = false;
  return work;
}

}  // namespace bench
