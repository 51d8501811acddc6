// Rotary position embedding, with linear and YaRN scaling, a factor for each frequency (Llama 3,
// LongRoPE), and the sections of M-RoPE. No number comes from libm, whose bits vary.
#include "nodes/rope.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "nodes/nodes.h"
#include "softhalf/rotary.h"

namespace softhalf::ggml {
namespace {

struct RopeParameters {
  explicit RopeParameters(const ggml_tensor& node)
      : width(node.op_params[1]),
        mode(node.op_params[2]),
        rounds_ramp(node.op_params[3] == 0),
        trained_context(static_cast<float>(node.op_params[4])),
        base(FloatParameter(node, 5)),
        frequency_scale(FloatParameter(node, 6)),
        extrapolation(FloatParameter(node, 7)),
        magnitude(FloatParameter(node, 8)),
        beta_fast(FloatParameter(node, 9)),
        beta_slow(FloatParameter(node, 10)),
        sections(&node.op_params[11]),
        offset(node.op_params[15]) {}

  size_t width;  // how many elements of a head turn
  int32_t mode;
  bool rounds_ramp;
  float trained_context, base, frequency_scale, extrapolation, magnitude, beta_fast, beta_slow;
  const int32_t* sections;  // four
  size_t offset;            // the first element that turns
};

// GGML_ROPE_TYPE_IMROPE, which early hosts lack.
constexpr int32_t kInterleavedSections = 40;

// y = op(x) or op(x, number).
void Apply(const Stream& stream, softhalf_operator op, const View& x, const View& y,
           const float* number = nullptr) {
  softhalf_pointwise_args args = softhalf_pointwise_defaults(op, x.Tensor());
  if (number != nullptr) args.b = softhalf_dense(SOFTHALF_FP32, 0, nullptr);
  args.y = y.Tensor();
  Check(softhalf_pointwise(stream.Context(), &args, x.data, number, nullptr, y.data));
}

float Evaluate(const Stream& stream, softhalf_operator op, float x, const float* number = nullptr) {
  const View view = View::Dense(SOFTHALF_FP32, {1, 1, 1, 1}, &x);
  Apply(stream, op, view, view, number);
  return x;
}

// YaRN scales the slow pairs, leaves the fast ones, and blends those on a ramp between them.
std::vector<float> Frequencies(const Stream& stream, const RopeParameters& rope,
                               const float* factors) {
  const auto width = static_cast<float>(rope.width);
  const auto pair_that_turns = [&](float times) {
    constexpr float kTwoPi = 6.2831853f;
    return width * Evaluate(stream, SOFTHALF_LOG, rope.trained_context / (times * kTwoPi)) /
           (2 * Evaluate(stream, SOFTHALF_LOG, rope.base));
  };
  float low = 0, high = 0;
  if (rope.extrapolation != 0) {
    low = pair_that_turns(rope.beta_fast);
    high = pair_that_turns(rope.beta_slow);
    low = std::max(0.0f, rope.rounds_ramp ? std::floor(low) : low);
    high = std::min(width - 1, rope.rounds_ramp ? std::ceil(high) : high);
  }
  std::vector<float> frequencies(rope.width / 2);
  for (size_t i = 0; i < frequencies.size(); ++i) {
    const auto pair = static_cast<float>(i);
    const float exponent = -2 * pair / width;
    const float trained = Evaluate(stream, SOFTHALF_POW, rope.base, &exponent) /
                          (factors != nullptr ? factors[i] : 1);
    const float ramp = std::clamp((pair - low) / std::max(0.001f, high - low), 0.0f, 1.0f);
    const float kept = (1 - ramp) * rope.extrapolation;
    frequencies[i] = trained * rope.frequency_scale * (1 - kept) + trained * kept;
  }
  return frequencies;
}

// Which of a token's positions turns a pair. M-RoPE has four: time, height, width and a spare.
size_t SectionOf(const RopeParameters& rope, size_t pair) {
  if ((rope.mode & GGML_ROPE_TYPE_MROPE) == 0) return 0;
  const int32_t* const sizes = rope.sections;
  int32_t sector = static_cast<int32_t>(pair) % (sizes[0] + sizes[1] + sizes[2] + sizes[3]);
  if (rope.mode == kInterleavedSections) return sector < 3 * sizes[sector % 3] ? sector % 3 : 3;
  size_t section = 0;
  while (sector >= sizes[section]) sector -= sizes[section++];
  return section;
}

// softhalf_rotary_table would not do: shifting a cache takes negative positions.
void FillTable(const Stream& stream, const ggml_tensor& node, std::vector<float>& entries) {
  const RopeParameters rope(node);
  const auto tokens = static_cast<size_t>(node.ne[2]);
  const size_t pairs = rope.width / 2;
  const View positions = View::Of(node.src[1]);
  const void* const factors = node.src[2] != nullptr ? node.src[2]->data : nullptr;
  const std::vector<float> frequencies =
      Frequencies(stream, rope, static_cast<const float*>(factors));
  entries.resize(tokens * rope.width);
  for (size_t pair = 0; pair < pairs; ++pair) {
    const size_t first = SectionOf(rope, pair) * tokens;
    for (size_t token = 0; token < tokens; ++token) {
      const auto position = static_cast<float>(IntegerAt(positions, first + token));
      float* const cosine = &entries[token * rope.width + pair];
      cosine[0] = cosine[pairs] = position * frequencies[pair];
    }
  }
  const View table = View::Dense(SOFTHALF_FP32, {pairs, 2, tokens, 1}, entries.data());
  Apply(stream, SOFTHALF_COS, table.Select(1, 0), table.Select(1, 0));
  Apply(stream, SOFTHALF_SIN, table.Select(1, 1), table.Select(1, 1));
  float magnitude = rope.magnitude;
  if (rope.extrapolation != 0)
    magnitude *= 1 + 0.1f * Evaluate(stream, SOFTHALF_LOG, 1 / rope.frequency_scale);
  if (magnitude != 1) Apply(stream, SOFTHALF_MULTIPLY, table, table, &magnitude);
}

bool ShareTable(const ggml_tensor& a, const ggml_tensor& b) {
  return a.src[1] == b.src[1] && a.src[2] == b.src[2] && a.ne[2] == b.ne[2] &&
         memcmp(a.op_params, b.op_params, sizeof a.op_params) == 0;
}

// [width, heads, tokens] as matrices with a row for each token.
softhalf_layout ByToken(const View& heads, bool are_adjacent) {
  View matrices = heads.Swapped(1, 2);
  if (are_adjacent) matrices.sizes[0] *= std::exchange(matrices.sizes[2], 1);
  return matrices.Matrices();
}

}  // namespace

const float* RopeTables::Of(const Stream& stream, const ggml_tensor& node) {
  for (const Known& known : known_) {
    if (known.node != nullptr && ShareTable(*known.node, node)) return known.table.data();
  }
  Known& replaced = known_[oldest_];
  oldest_ = (oldest_ + 1) % known_.size();
  FillTable(stream, node, replaced.table);
  replaced.node = &node;
  return replaced.table.data();
}

void Rope(Pass& pass, const ggml_tensor& node) {
  Stream& stream = pass.stream;
  const RopeParameters rope(node);
  View y = View::Of(&node), x = stream.InPlaceOrApartFrom(y, View::Of(node.src[0]));
  // llama.cpp asks about such a node, to learn where to put the factors.
  if (rope.width == 0) return stream.Copy(x, y);
  const float* const table = pass.rope_tables.Of(stream, node);
  if (rope.offset > 0 || !x.Swapped(1, 2).HasRows()) {
    stream.Copy(x, y);
    x = y = y.Slice(0, {rope.offset, y.sizes[0]});
  }
  const size_t head_width = y.sizes[0];
  const bool are_adjacent = x.strides[1] == head_width && y.strides[1] == head_width;
  softhalf_rotary_args args = softhalf_rotary_defaults(
      ByToken(x, are_adjacent), softhalf_matrix(SOFTHALF_FP32, y.sizes[2], rope.width));
  args.y = ByToken(y, are_adjacent);
  args.head_width = head_width;
  args.pairing = rope.mode == 0 ? SOFTHALF_PAIR_NEIGHBOURS : SOFTHALF_PAIR_HALVES;
  for (size_t i = 0; i < y.sizes[3]; ++i) {
    Check(softhalf_rotary(stream.Context(), &args, x.At(0, 0, 0, i), table, nullptr,
                          y.At(0, 0, 0, i)));
  }
}

Reason WhyRopeDeclined(const ggml_tensor& node) {
  const RopeParameters rope(node);
  const bool has_sections = rope.mode == GGML_ROPE_TYPE_MROPE || rope.mode == kInterleavedSections;
  if (rope.mode != 0 && rope.mode != GGML_ROPE_TYPE_NEOX && !has_sections)
    return "softhalf lacks this mode, such as that of vision encoders";
  const auto [fewest, most] = std::minmax_element(rope.sections, rope.sections + 4);
  if (has_sections && (*fewest < 0 || *most == 0)) return "it has no sections";
  if (rope.width % 2 != 0) return "it turns no whole number of pairs";
  const ggml_tensor* const factors = node.src[2];
  if (factors != nullptr && (factors->type != GGML_TYPE_F32 || !View::Of(factors).IsDense()))
    return "its factors are not contiguous f32";
  return View::Of(&node).Swapped(1, 2).HasRows() ? nullptr : kNeedsRows;
}

}  // namespace softhalf::ggml
