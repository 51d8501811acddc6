// Products with weights. Those are read where they lie, so a mapped model stays mapped.
#include <algorithm>

#include "nodes/nodes.h"
#include "softhalf/gemm.h"

namespace softhalf::ggml {
namespace {

// y = x * w' for each matrix along axis 2. w has as many matrices as x, or one for all.
void Multiply(Stream& stream, const View& w, const View& x, const View& y) {
  const softhalf_gemm_args args =
      softhalf_gemm_defaults(x.Matrices(), softhalf_transposed(w.Matrices()), y.Matrices());
  Check(softhalf_gemm(stream.ContextFor(softhalf_gemm_workspace, args), &args, x.data, w.data,
                      nullptr, y.data));
}

View WeightsOf(Stream& stream, const ggml_tensor& product) {
  const View w = View::Of(product.src[0]);
  return w.Swapped(0, 1).HasRows() ? w : stream.WithRows(w);
}

View ActivationsOf(Stream& stream, const ggml_tensor& product) {
  const View x = View::Of(product.src[1]);
  const softhalf_dtype dtype = ActivationDtype(product);
  return x.dtype == dtype ? stream.WithRows(x) : stream.Staged(x, dtype);
}

}  // namespace

// As on ggml's CPU backend, that is the weights' type, which makes each product exact and so lets
// it fuse. From API 3 on, a node may ask for a type with more range or precision.
softhalf_dtype ActivationDtype(const ggml_tensor& product) {
  constexpr int32_t kPrecBf16 = 15;  // GGML_PREC_BF16, which API 2 lacks
  const softhalf_dtype weights = DtypeOf(product.src[0]->type), x = DtypeOf(product.src[1]->type);
  const int32_t least = product.op_params[3];
  const bool keeps = least == GGML_PREC_F32 || (least == kPrecBf16 && weights == SOFTHALF_FP16);
  return x != SOFTHALF_FP32 || keeps ? x : weights;
}

void MulMat(Pass& pass, const ggml_tensor& node) {
  const View w = WeightsOf(pass.stream, node), x = ActivationsOf(pass.stream, node);
  const View y = View::Of(&node);
  // Each matrix of w serves a group of consecutive ones in x, as a head of keys serves queries.
  const size_t group = x.sizes[2] / w.sizes[2], outer_group = x.sizes[3] / w.sizes[3];
  for (size_t outer = 0; outer < y.sizes[3]; ++outer) {
    const View ws = w.Select(3, outer / outer_group);
    const View xs = x.Select(3, outer), ys = y.Select(3, outer);
    if (group == 1) {
      Multiply(pass.stream, ws, xs, ys);
      continue;
    }
    for (size_t i = 0; i < w.sizes[2]; ++i) {
      const Range served = {i * group, (i + 1) * group};
      Multiply(pass.stream, ws.Select(2, i), xs.Slice(2, served), ys.Slice(2, served));
    }
  }
}

// The rows that chose an expert are gathered, so that its weights are read once.
void MulMatId(Pass& pass, const ggml_tensor& node) {
  constexpr int64_t kNoExpert = -1;  // gives a row of zeros
  struct Choice {
    size_t slot, token;
  };
  Stream& stream = pass.stream;
  const View experts = WeightsOf(stream, node), x = ActivationsOf(stream, node);
  const View ids = View::Of(node.src[2]), y = View::Of(&node);
  std::vector<std::vector<Choice>> choices(experts.sizes[2]);
  for (size_t token = 0; token < ids.sizes[1]; ++token) {
    for (size_t slot = 0; slot < ids.sizes[0]; ++slot) {
      if (IntegerAt(ids, slot, token) == kNoExpert) {
        std::fill_n(y.At(0, slot, token), y.sizes[0] * y.ElementBytes(), 0);
      } else {
        choices[IndexAt(ids, choices.size(), slot, token)].push_back({slot, token});
      }
    }
  }
  for (size_t expert = 0; expert < choices.size(); ++expert) {
    const std::vector<Choice>& chosen = choices[expert];
    if (chosen.empty()) continue;
    const Stream::Scope scope(stream);
    const View inputs = stream.Temporary(x.dtype, {x.sizes[0], chosen.size(), 1, 1});
    const View outputs = stream.Temporary(y.dtype, {y.sizes[0], chosen.size(), 1, 1});
    for (size_t i = 0; i < chosen.size(); ++i) {
      std::copy_n(x.At(0, chosen[i].slot % x.sizes[1], chosen[i].token),
                  x.sizes[0] * x.ElementBytes(), inputs.At(0, i));
    }
    Multiply(stream, experts.Select(2, expert), inputs, outputs);
    for (size_t i = 0; i < chosen.size(); ++i) {
      std::copy_n(outputs.At(0, i), y.sizes[0] * y.ElementBytes(),
                  y.At(0, chosen[i].slot, chosen[i].token));
    }
  }
}

}  // namespace softhalf::ggml
