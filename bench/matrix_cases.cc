#include <map>

#include "cases.h"

namespace bench {
namespace {

using Context = const softhalf_context*;
using std::to_string;

softhalf_tensor Matrices(size_t batch, size_t rows, size_t cols, bool is_transposed) {
  softhalf_tensor x = batch == 1 ? Dense({rows, cols}) : Dense({batch, rows, cols});
  if (!is_transposed) return x;
  x.strides[x.rank - 2] = 1;
  x.strides[x.rank - 1] = rows;
  return x;
}

}  // namespace

Case Product(size_t batch, size_t m, size_t n, size_t k, const std::string& form, bool has_bias) {
  const auto call = [=](Context context, const Operands& o) {
    return softhalf::gemm(context, o[0], o[1], o.back(), {has_bias ? o[2] : softhalf::Input()});
  };
  TensorJob job = {{Matrices(batch, m, k, form[0] == 'T'), Matrices(batch, k, n, form[1] == 'T')},
                   Plainly(call),
                   2 * Elements(Dense({batch, m, n, k}))};
  if (has_bias) job.layouts.push_back(Dense({n}));
  job.layouts.push_back(Matrices(batch, m, n, false));
  const std::string product = batch == 1 ? "torch.addmm(c, a, b)" : "torch.baddbmm(c, a, b)";
  return {"gemm/" + (batch == 1 ? "" : to_string(batch) + "of") + NameOf({m, n, k}) + "/" + form +
              (has_bias ? "/bias" : ""),
          job,
          has_bias             ? product
          : batch * m * n == 1 ? "a[0] @ b[:, 0]"
                               : "a @ b",
          "GFLOP/s"};
}

Case Softmax(size_t rows, size_t cols, bool is_log, Direction direction) {
  const softhalf_tensor x = Dense({rows, cols});
  const std::string function = is_log ? "log_softmax" : "softmax";
  const std::string name = function + "/" + NameOf({rows, cols}) + SuffixOf(direction);
  const auto forward = [=](Context context, const Operands& o) {
    return (is_log ? softhalf::log_softmax : softhalf::softmax)(context, o[0], o[1], {});
  };
  if (direction == kForward)
    return {name, {{x, x}, Plainly(forward), Elements(x)}, "a." + function + "(1)"};
  const auto backward = [=](Context context, const Operands& o) {
    return (is_log ? softhalf::log_softmax_backward : softhalf::softmax_backward)(context, o[0],
                                                                                  o[1], o[2], {});
  };
  // A logarithm of a probability is never positive.
  TensorJob job = {{x, x, x}, Plainly(backward), Elements(x), true};
  job.scale = is_log ? -1 : 1;
  return {name, job, "torch._" + function + "_backward_data(b, a, 1, a.dtype)"};
}

Case RowNorm(size_t rows, size_t cols, bool is_layer, Direction direction) {
  const softhalf_tensor x = Dense({rows, cols}), row = Dense({cols});
  const std::string function = is_layer ? "layer_norm" : "rms_norm";
  const std::string name = function + "/" + NameOf({rows, cols}) + SuffixOf(direction);
  const auto expression = [&](const std::string& weight, const std::string& bias) {
    return "F." + function + "(a, a.shape[1:], " + weight + (is_layer ? ", " + bias : "") +
           ", 1e-5)";
  };
  const auto normalise = [=](Context context, const Operand& from, const Operand& weight,
                             const Operand& to, float* statistics) {
    return (is_layer ? softhalf::layer_norm : softhalf::rms_norm)(
        context, from, to, {weight, is_layer ? weight : softhalf::Input(), {}, {}, statistics});
  };
  const auto forward = [=](Context context, const Operands& o) {
    return normalise(context, o[0], o[1], o[2], nullptr);
  };
  if (direction == kForward)
    return {name, {{x, row, x}, Plainly(forward), Elements(x)}, expression("b", "b")};
  const auto backward = [=](Context context, const Operands& o) {
    const Array statistics(SOFTHALF_FP32, SOFTHALF_NORM_STATISTICS * rows);
    Require(normalise(context, o[0], o[2], o.back(), statistics.floats()));
    return [=] {
      return (is_layer ? softhalf::layer_norm_backward : softhalf::rms_norm_backward)(
          context, o[0], statistics.floats(), o[1], o.back(),
          {o[2], {}, o[3], is_layer ? o[4] : softhalf::Output()});
    };
  };
  TensorJob job = {{x, x, row, row, x}, backward, Elements(x)};
  if (is_layer) job.layouts.insert(job.layouts.begin() + 2, row);
  return {name, job, "backward: " + expression("c", "d")};
}

Case Activation(softhalf_function function, size_t rows, size_t cols, Direction direction) {
  const std::map<softhalf_function, std::string> names = {{SOFTHALF_RELU, "relu"},
                                                          {SOFTHALF_GELU, "gelu"},
                                                          {SOFTHALF_SILU, "silu"},
                                                          {SOFTHALF_SIGMOID, "sigmoid"},
                                                          {SOFTHALF_TANH, "tanh"}};
  const softhalf_tensor x = Dense({rows, cols});
  const auto call = [=](Context context, const Operands& o) {
    return direction == kForward
               ? softhalf::activation(context, function, o[0], o[1])
               : softhalf::activation_backward(context, function, o[0], o[1], o[2]);
  };
  return {names.at(function) + "/" + NameOf({rows, cols}) + SuffixOf(direction),
          {std::vector(direction == kForward ? 2 : 3, x), Plainly(call), Elements(x)},
          (direction == kForward ? "F." : "backward: F.") + names.at(function) + "(a)"};
}

Case Sums(size_t rows, size_t cols, bool of_rows) {
  const auto call = [=](Context context, const Operands& o) {
    return (of_rows ? softhalf::row_sums : softhalf::column_sums)(context, o[0], o[1], 0);
  };
  const softhalf_tensor x = Dense({rows, cols});
  return {(of_rows ? "row-sums/" : "column-sums/") + NameOf({rows, cols}),
          {{x, of_rows ? Dense({rows, 1}) : Dense({1, cols})}, Plainly(call), Elements(x)},
          of_rows ? "a.sum(1, True)" : "a.sum(0, True)"};
}

Case Add(size_t rows, size_t cols, bool has_one_row) {
  const auto call = [](Context context, const Operands& o) {
    return softhalf::add(context, o[0], o[1], o[2]);
  };
  const softhalf_tensor x = Dense({rows, cols});
  return {"add/" + NameOf({rows, cols}) + (has_one_row ? "/bias" : ""),
          {{x, has_one_row ? Dense({cols}) : x, x}, Plainly(call), Elements(x)},
          "a + b"};
}

Case Rotary(size_t rows, size_t heads, size_t width) {
  const auto call = [](Context context, const Operands& o) {
    return softhalf::rotary(context, o[0], o[1], o[2]);
  };
  const softhalf_tensor x = Dense({rows, heads * width});
  return {"rotary/" + NameOf({rows, heads, width}),
          {{x, Dense({rows, width}, kChannelsFirst, SOFTHALF_FP32), x}, Plainly(call), Elements(x)},
          "rotary(a, b)"};
}

Case Embedding(size_t tokens, size_t entries, size_t width, Direction direction) {
  const softhalf_tensor table = Dense({entries, width}), y = Dense({tokens, width});
  const softhalf_tensor indices = Dense({tokens}, kChannelsFirst, SOFTHALF_INT64);
  const auto call = [=](Context context, const Operands& o) {
    return (direction == kForward
                ? softhalf::embedding<int64_t>
                : softhalf::embedding_backward<int64_t>)(context, o[0],
                                                         static_cast<const int64_t*>(
                                                             o[1].values.data()),
                                                         o[2], {});
  };
  return {"embedding/" + NameOf({tokens, width}) + "/of" + to_string(entries) + SuffixOf(direction),
          {direction == kForward ? std::vector{table, indices, y} : std::vector{y, indices, table},
           Plainly(call), Elements(y), false, entries},
          direction == kForward
              ? "F.embedding(b, a)"
              : "torch.ops.aten.embedding_dense_backward(a, b, len(c), -1, False)"};
}

Case Attention(size_t heads, size_t queries, size_t keys, size_t width, bool is_causal) {
  const auto call = [=](Context context, const Operands& o) {
    const auto stacked = [&](size_t i) {
      return softhalf_heads_stacked(o[i].layout.dtype, 1, heads, o[i].layout.sizes[2], width);
    };
    softhalf_attention_args args =
        softhalf_attention_defaults(stacked(0), stacked(1), stacked(2), stacked(3));
    if (is_causal) args.flags = SOFTHALF_CAUSAL;
    return softhalf::Status(softhalf_attention(context, &args, o[0].values.data(),
                                               o[1].values.data(), o[2].values.data(), nullptr,
                                               nullptr, o[3].values.data(), nullptr));
  };
  const softhalf_tensor q = Dense({1, heads, queries, width}), k = Dense({1, heads, keys, width});
  return {"attention/" + NameOf({heads, queries, keys, width}) + (is_causal ? "/causal" : ""),
          {{q, k, k, q}, Plainly(call), 4 * Elements(q) * static_cast<double>(keys)},
          std::string("F.scaled_dot_product_attention(a, b, c") +
              (is_causal ? ", **causal(a.size(2), b.size(2)))" : ")"),
          "GFLOP/s"};
}

Case AdamW(size_t tensors, const Shape& shape, Storage storage) {
  const softhalf_tensor one = Dense(shape, storage);
  softhalf_tensor all = {SOFTHALF_NONE, one.rank + 1, {tensors}, {CountOf(one)}};
  std::copy_n(one.sizes, one.rank, all.sizes + 1);
  std::copy_n(one.strides, one.rank, all.strides + 1);
  const auto prepare = [=](Context context, const Operands& o) {
    const Array moment1(SOFTHALF_BF16, CountOf(all)), moment2(SOFTHALF_BF16, CountOf(all));
    return
        [=, args = softhalf_optimizer_defaults(SOFTHALF_ADAMW, o[0].layout.dtype, CountOf(one))] {
          for (size_t i = 0; i < tensors; ++i) {
            const auto of = [&](const Array& array) {
              return static_cast<uint16_t*>(array.data()) + i * args.count;
            };
            Require(softhalf_optimizer_step(context, &args, of(o[1].values), of(o[0].values),
                                            of(moment1), of(moment2), nullptr));
          }
          return softhalf::Status(softhalf_status{});
        };
  };
  Case work = {"adamw/" + to_string(tensors) + "of" + NameOf(shape) + "/" + NameOf(storage),
               {{all, all}, prepare, Elements(all)},
               "adamw"};
  work.job.is_checked = false;
  return work;
}

}  // namespace bench
