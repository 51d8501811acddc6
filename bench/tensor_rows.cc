// Pooling, norms, pointwise operators and reductions, beside PyTorch's fp32.
#include "rows.h"
#include "tensor_jobs.h"

namespace bench {
namespace {

using Context = const softhalf_context*;

constexpr const char* kUnit = "elements/ns";

double Elements(const softhalf_tensor& layout) { return static_cast<double>(CountOf(layout)); }

void AddPooling(Storage storage) {
  const auto add = [&](const std::string& name, softhalf_pooling_kind kind, const Shape& shape,
                       size_t side, softhalf::PoolingOptions options,
                       const std::string& expression) {
    options.flags = SOFTHALF_COUNT_PADDING;
    const softhalf_tensor x = Dense(shape, storage),
                          y = Dense({shape[0], shape[1], side, side}, storage);
    const std::string row = "pooling/" + name + "/" + NameOf(storage) + "/" + NameOf(shape);
    const auto forward = [=](Context context, const Operands& o) {
      return pooling(context, kind, o[0], o[1], options);
    };
    AddBesidePyTorch(row, kUnit, {{x, y}, Plainly(forward), Elements(x)}, expression);
    const auto backward = [=](Context context, const Operands& o) {
      const Operand indices = {Array(SOFTHALF_INT32, CountOf(y)),
                               Dense({shape[0], shape[1], side, side}, storage, SOFTHALF_INT32)};
      softhalf::PoolingOptions saved = options;
      if (kind == SOFTHALF_MAX_POOL) saved.indices = indices;
      Require(pooling(context, kind, o[0],
                      Operand{Array(o[1].layout.dtype, CountOf(y)), o[1].layout}, saved));
      return [=, kept = indices] { return pooling_backward(context, kind, o[1], o[2], saved); };
    };
    AddBesidePyTorch(row + "/backward", kUnit, {{x, y, x}, backward, Elements(x)},
                     "backward: " + expression);
  };
  add("max3s2", SOFTHALF_MAX_POOL, {1, 64, 112, 112}, 56, {3, softhalf::window(2, 1)},
      "F.max_pool2d(a, 3, 2, 1)");
  add("average2", SOFTHALF_AVERAGE_POOL, {1, 128, 56, 56}, 28, {2}, "F.avg_pool2d(a, 2)");
  add("global", SOFTHALF_ADAPTIVE_AVERAGE_POOL, {8, 512, 7, 7}, 1, {},
      "F.adaptive_avg_pool2d(a, 1)");
  add("global", SOFTHALF_ADAPTIVE_AVERAGE_POOL, {1, 96, 56, 56}, 1, {},
      "F.adaptive_avg_pool2d(a, 1)");
}

void AddResizing(Storage storage) {
  const auto add = [&](const std::string& mode, softhalf_interpolation interpolation,
                       const Shape& shape, size_t side, bool antialias) {
    const softhalf_tensor x = Dense(shape, storage),
                          y = Dense({shape[0], shape[1], side, side}, storage);
    const auto call = [=](Context context, const Operands& o) {
      return softhalf::resize(context, interpolation, o[0], o[1],
                              {antialias ? softhalf_flags{SOFTHALF_ANTIALIAS} : 0});
    };
    AddBesidePyTorch("resize/" + mode + "/" + NameOf(storage) + "/" + NameOf(shape), kUnit,
                     {{x, y}, Plainly(call), Elements(y)},
                     "F.interpolate(a, " + std::to_string(side) + ", mode=\"" + mode +
                         "\", antialias=" + (antialias ? "True" : "False") + ")",
                     0);
  };
  add("nearest", SOFTHALF_NEAREST, {1, 64, 40, 40}, 80, false);
  add("bilinear", SOFTHALF_LINEAR, {1, 64, 40, 40}, 80, false);
  add("bicubic", SOFTHALF_CUBIC, {1, 3, 480, 480}, 224, true);
}

void AddNorms(Storage storage, const Shape& shape) {
  constexpr size_t kGroups = 32;
  const softhalf_tensor x = Dense(shape, storage), channels = Dense({shape[1]});
  const Array statistics(SOFTHALF_FP32, 2 * shape[0] * shape[1]);
  const auto name = [&](const std::string& kind) {
    return "norm/" + kind + "/" + NameOf(storage) + "/" + NameOf(shape);
  };
  const auto frozen = [](Context context, const Operands& o) {
    return softhalf::batch_norm(context, o[0], {o[1], o[2]}, o[3], {o[1], o[2]});
  };
  AddBesidePyTorch(name("batch-frozen"), kUnit,
                   {{x, channels, channels, x}, Plainly(frozen), Elements(x), true},
                   "F.batch_norm(a, b, c, b, c)");
  for (const bool is_batch : {true, false}) {
    const auto normalise = [=](Context context, const Operand& from, const Operand& weight,
                               const Operand& to) {
      const softhalf::ChannelNormOptions options = {weight, weight, statistics.floats()};
      return is_batch ? batch_norm_training(context, from, {}, to, options)
                      : group_norm(context, from, kGroups, to, options);
    };
    const auto forward = [=](Context context, const Operands& o) {
      return normalise(context, o[0], o[1], o[2]);
    };
    AddBesidePyTorch(
        name(is_batch ? "batch" : "group"), kUnit,
        {{x, channels, x}, Plainly(forward), Elements(x)},
        is_batch ? "F.batch_norm(a, None, None, b, b, True)" : "F.group_norm(a, 32, b, b)");
    const auto backward = [=](Context context, const Operands& o) {
      Require(normalise(context, o[0], o[2], o[5]));
      const softhalf::ChannelNormOptions options = {o[2], {}, statistics.floats()};
      return [=] {
        return is_batch
                   ? batch_norm_backward(context, o[0], o[1], {o[5], o[3], o[4]}, options)
                   : group_norm_backward(context, o[0], kGroups, o[1], {o[5], o[3], o[4]}, options);
      };
    };
    AddBesidePyTorch(name(is_batch ? "batch" : "group") + "/backward", kUnit,
                     {{x, x, channels, channels, channels, x}, backward, Elements(x)},
                     is_batch ? "backward: F.batch_norm(a, None, None, c, d, True)"
                              : "backward: F.group_norm(a, 32, c, d)");
  }
}

TensorJob Pointwise(softhalf_operator op, const std::vector<Shape>& inputs,
                    softhalf::PointwiseOptions options = {}) {
  const auto call = [=](Context context, const Operands& o) {
    const auto input = [&](size_t i) { return i + 1 < o.size() ? o[i] : softhalf::InputTensor(); };
    return pointwise(context, op, {input(0), input(1), input(2)}, o.back(), options);
  };
  TensorJob job = {
      {}, Plainly(call), Elements(Dense(inputs[0])), op >= SOFTHALF_DIVIDE && op <= SOFTHALF_LOG};
  for (const Shape& shape : inputs) job.layouts.push_back(Dense(shape));
  job.layouts.push_back(job.layouts[0]);
  return job;
}

void AddPointwise() {
  const Shape all = {512, 1024};
  const auto add = [](const std::string& name, const TensorJob& job,
                      const std::string& expression) {
    AddBesidePyTorch("pointwise/" + name, kUnit, job, expression);
  };
  add("subtract", Pointwise(SOFTHALF_SUBTRACT, {all, all}), "a - b");
  add("subtract/rows-of-4", Pointwise(SOFTHALF_SUBTRACT, {{131072, 4}, {4}}), "a - b");
  add("multiply/columns-of-4", Pointwise(SOFTHALF_MULTIPLY, {{131072, 4}, {131072, 1}}), "a * b");
  add("multiply/channels", Pointwise(SOFTHALF_MULTIPLY, {{8, 64, 32, 32}, {64, 1, 1}}), "a * b");
  add("divide", Pointwise(SOFTHALF_DIVIDE, {all, all}), "a / b");
  add("maximum", Pointwise(SOFTHALF_MAXIMUM, {all, all}), "torch.maximum(a, b)");
  add("add-scaled", Pointwise(SOFTHALF_ADD_SCALED, {all, all}, {0.5f}),
      "torch.add(a, b, alpha=0.5)");
  add("clamp", Pointwise(SOFTHALF_CLAMP, {all, {}, {}}), "a.clamp(b.item(), c.item())");
  add("lerp", Pointwise(SOFTHALF_LERP, {all, all, {}}), "a.lerp(b, c.item())");
  add("pow", Pointwise(SOFTHALF_POW, {all, all}), "a ** b");
  const std::pair<softhalf_operator, std::string> functions[] = {{SOFTHALF_SQRT, "sqrt"},
                                                                 {SOFTHALF_RSQRT, "rsqrt"},
                                                                 {SOFTHALF_EXP, "exp"},
                                                                 {SOFTHALF_LOG, "log"},
                                                                 {SOFTHALF_SIN, "sin"}};
  for (const auto& [op, name] : functions) add(name, Pointwise(op, {all}), "a." + name + "()");
  add("hardswish", Pointwise(SOFTHALF_ACTIVATE, {all}, {1, SOFTHALF_HARDSWISH}), "F.hardswish(a)");
  add("leaky-relu", Pointwise(SOFTHALF_ACTIVATE, {all}, {0.1f, SOFTHALF_LEAKY_RELU}),
      "F.leaky_relu(a, 0.1)");
  AddGrowth("pointwise", kUnit, Pointwise(SOFTHALF_EXP, {{5120, 1024}}),
            Pointwise(SOFTHALF_EXP, {all}));
}

TensorJob Reduction(softhalf_reducer reducer, const Shape& shape, uint32_t axis) {
  const auto call = [=](Context context, const Operands& o) {
    return softhalf::reduce(context, reducer, o[0], {axis}, o[1]);
  };
  const softhalf_dtype dtype = reducer == SOFTHALF_ARGMAX ? SOFTHALF_INT64 : SOFTHALF_NONE;
  return {{Dense(shape), Dense({shape[1 - axis]}, kChannelsFirst, dtype)},
          Plainly(call),
          Elements(Dense(shape))};
}

TensorJob ScatterAdd(size_t count, size_t places, size_t width) {
  const auto call = [](Context context, const Operands& o) {
    return softhalf::scatter_add(context, o[0], o[1], 0, o[2]);
  };
  return {{Dense({count, width}), Dense({count, 1}, kChannelsFirst, SOFTHALF_INT64),
           Dense({places, width})},
          Plainly(call),
          static_cast<double>(count * width),
          false,
          places};
}

void AddAlongAxes() {
  const std::pair<softhalf_reducer, std::string> reducers[] = {
      {SOFTHALF_SUM, "sum"},  {SOFTHALF_VARIANCE, "var"},  {SOFTHALF_NORM, "norm"},
      {SOFTHALF_MAX, "amax"}, {SOFTHALF_ARGMAX, "argmax"}, {SOFTHALF_LOGSUMEXP, "logsumexp"}};
  for (const auto& [shape, axis] : {std::pair<Shape, uint32_t>{{512, 1024}, 1},
                                    {{512, 1024}, 0},
                                    {{65536, 8}, 1},
                                    {{8, 65536}, 0}}) {
    const std::string where = "/" + NameOf(shape) + "/axis" + std::to_string(axis),
                      dim = "(dim=" + std::to_string(axis) + ")";
    const auto add = [&](const std::string& name, const TensorJob& job) {
      AddBesidePyTorch(std::string("reduce/").append(name).append(where), kUnit, job,
                       std::string("a.").append(name).append(dim));
    };
    for (const auto& [reducer, name] : reducers) add(name, Reduction(reducer, shape, axis));
    const auto along = [&, axis = axis, x = Dense(shape)](const std::string& name, auto* function) {
      const auto call = [=](Context context, const Operands& o) {
        return function(context, o[0], axis, o[1], 0);
      };
      add(name, {{x, x}, Plainly(call), Elements(x)});
    };
    along("cumsum", softhalf::cumulative_sum);
    along("softmax", softhalf::axis_softmax);
  }
  AddGrowth("reduce", kUnit, Reduction(SOFTHALF_VARIANCE, {2, 5242880}, 1),
            Reduction(SOFTHALF_VARIANCE, {2, 524288}, 1));
  for (const size_t width : {1, 64})
    AddBesidePyTorch("scatter-add/" + std::to_string(width) + "-wide", kUnit,
                     ScatterAdd(2000000 / width, 5000, width),
                     "torch.zeros_like(c).index_add_(0, b[:, 0], a)", 0);
  AddGrowth("scatter-add", kUnit, ScatterAdd(2000000, 5000, 16), ScatterAdd(200000, 5000, 16));
}

}  // namespace

void AddTensorRows() {
  for (const Storage storage : {kChannelsFirst, kChannelsLast}) {
    AddPooling(storage);
    AddResizing(storage);
    AddNorms(storage, {8, 64, 56, 56});
    AddNorms(storage, {8, 512, 7, 7});
  }
  AddPointwise();
  AddAlongAxes();
}

}  // namespace bench
