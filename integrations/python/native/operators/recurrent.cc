// One direction of one layer of an LSTM or a GRU, over a packed batch: x has a row for each step
// of each sequence, and step t has the first batch_sizes[t] sequences.
//
// Gates are in fp32. The state is rounded after each step, so a sequence has the same bits whether
// it comes whole or in pieces.
#include "operators/kernel.h"
#include "operators/map.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// A dense fp32 matrix with a row for each sequence.
struct Rows {
  Rows(const Tensor& x) : tensor(x) {}  // NOLINT(google-explicit-constructor)
  float* operator[](size_t row) const { return tensor.As<float>() + row * tensor.sizes[1]; }
  size_t count() const { return tensor.sizes[0]; }
  const Tensor& tensor;
};

void Activate(Call& call, softhalf_function function, const Tensor& x, size_t first, size_t count) {
  const softhalf_layout block = {SOFTHALF_FP32, 1, x.sizes[0], count, 0, x.strides[0], 1};
  float* const data = x.As<float>() + first;
  call.Run(softhalf_activation, softhalf_activation_defaults(function, block), data, nullptr, data);
}

// A step's tensors, in fp32.
struct Step {
  Tensor gates;   // the input's share, and then the gates themselves
  Tensor hidden;  // the state's share
  Tensor memo;    // what else the backward pass needs
  Tensor h, c;    // the state; backward, its gradient
  Tensor work;    // backward, an LSTM's scratch and a GRU's h before the step
};

// The gates are i, f, g and o. The memo is c before the step.
struct Lstm {
  static constexpr size_t kGates = 4;
  static constexpr bool kHasCell = true;

  static void Forward(Call& call, const Step& step, size_t n) {
    const Rows gates = step.gates, hidden = step.hidden, memo = step.memo, h = step.h, c = step.c;
    for (size_t row = 0; row < h.count(); ++row) {
      float* const sums = gates[row];
      const float* const terms = hidden[row];
      for (size_t j = 0; j < kGates * n; ++j) sums[j] += terms[j];
    }
    Activate(call, SOFTHALF_SIGMOID, step.gates, 0, 2 * n);
    Activate(call, SOFTHALF_TANH, step.gates, 2 * n, n);
    Activate(call, SOFTHALF_SIGMOID, step.gates, 3 * n, n);
    std::copy_n(c[0], h.count() * n, memo[0]);
    NextCell(step, n, c);
    std::copy_n(c[0], h.count() * n, h[0]);
    Activate(call, SOFTHALF_TANH, step.h, 0, n);
    for (size_t row = 0; row < h.count(); ++row) {
      float* const out = h[row];
      const float* const o = gates[row] + 3 * n;
      for (size_t j = 0; j < n; ++j) out[j] *= o[j];
    }
  }

  // Both shares have one gradient, which goes to `hidden`. Of dh, nothing bypasses the weights.
  static void Backward(Call& call, const Step& step, size_t n, const Tensor& /*d_input*/) {
    const Rows gates = step.gates, d = step.hidden, memo = step.memo, dhs = step.h, dcs = step.c;
    const Rows squashed = step.work;
    NextCell(step, n, squashed);
    Activate(call, SOFTHALF_TANH, step.work, 0, n);
    for (size_t row = 0; row < dhs.count(); ++row) {
      Row(n, gates[row], memo[row], squashed[row], dhs[row], dcs[row], d[row], d[row] + n,
          d[row] + 2 * n, d[row] + 3 * n);
    }
  }

 private:
  static void NextCell(const Step& step, size_t n, const Rows& to) {
    const Rows gates = step.gates, before = step.memo;
    for (size_t row = 0; row < to.count(); ++row) {
      const float *i = gates[row], *f = i + n, *g = f + n, *c = before[row];
      float* const next = to[row];
      for (size_t j = 0; j < n; ++j) next[j] = f[j] * c[j] + i[j] * g[j];
    }
  }

  static void Row(size_t n, const float* gates, const float* before, const float* squashed,
                  float* __restrict dh, float* __restrict dc, float* __restrict di,
                  float* __restrict df, float* __restrict dg, float* __restrict d_o) {
    for (size_t j = 0; j < n; ++j) {
      const float i = gates[j], f = gates[n + j], g = gates[2 * n + j], o = gates[3 * n + j];
      const float cell = dc[j] + dh[j] * o * (1 - squashed[j] * squashed[j]);
      di[j] = cell * g * (i * (1 - i));
      df[j] = cell * before[j] * (f * (1 - f));
      dg[j] = cell * i * (1 - g * g);
      d_o[j] = dh[j] * squashed[j] * (o * (1 - o));
      dc[j] = cell * f;
      dh[j] = 0;
    }
  }
};

// The gates are r, z and the candidate. The memo is the state's share in that one.
struct Gru {
  static constexpr size_t kGates = 3;
  static constexpr bool kHasCell = false;

  static void Forward(Call& call, const Step& step, size_t n) {
    const Rows gates = step.gates, hidden = step.hidden, memo = step.memo, h = step.h;
    for (size_t row = 0; row < h.count(); ++row) {
      float* const sums = gates[row];
      const float* const terms = hidden[row];
      for (size_t j = 0; j < 2 * n; ++j) sums[j] += terms[j];
      std::copy_n(terms + 2 * n, n, memo[row]);
    }
    Activate(call, SOFTHALF_SIGMOID, step.gates, 0, 2 * n);
    for (size_t row = 0; row < h.count(); ++row) {
      float *r = gates[row], *candidate = r + 2 * n;
      const float* const share = memo[row];
      for (size_t j = 0; j < n; ++j) candidate[j] += r[j] * share[j];
    }
    Activate(call, SOFTHALF_TANH, step.gates, 2 * n, n);
    for (size_t row = 0; row < h.count(); ++row) {
      const float *z = gates[row] + n, *candidate = z + n;
      float* const out = h[row];
      for (size_t j = 0; j < n; ++j) out[j] = candidate[j] + z[j] * (out[j] - candidate[j]);
    }
  }

  // The two shares differ in the candidate's gradient: the input's goes to `d_input`.
  static void Backward(Call& call, const Step& step, size_t n, const Tensor& d_input) {
    const Rows gates = step.gates, d = step.hidden, memo = step.memo, dhs = step.h;
    const Rows before = step.work;
    for (size_t row = 0; row < dhs.count(); ++row) {
      Row(n, gates[row], memo[row], before[row], dhs[row], d[row], d[row] + n, d[row] + 2 * n);
    }
    call.Copy(step.hidden, d_input);
    for (size_t row = 0; row < dhs.count(); ++row) {
      float* const candidate = d[row] + 2 * n;
      const float* const r = gates[row];
      for (size_t j = 0; j < n; ++j) candidate[j] *= r[j];
    }
  }

 private:
  static void Row(size_t n, const float* gates, const float* share, const float* before,
                  float* __restrict dh, float* __restrict dr, float* __restrict dz,
                  float* __restrict d_candidate) {
    for (size_t j = 0; j < n; ++j) {
      const float r = gates[j], z = gates[n + j], candidate = gates[2 * n + j];
      d_candidate[j] = dh[j] * (1 - z) * (1 - candidate * candidate);
      dr[j] = d_candidate[j] * share[j] * (r * (1 - r));
      dz[j] = dh[j] * (before[j] - candidate) * (z * (1 - z));
      dh[j] *= z;
    }
  }
};

// The first `rows` rows of x from `first` on, if there is an x.
Tensor Slice(const Tensor& x, size_t first, size_t rows) {
  return x ? x.Narrowed(0, first, rows) : x;
}

// Between dense tensors of one shape.
void Convert(const Tensor& from, const Tensor& to) {
  if (from) operators::Convert(from.dtype, from.data, to.dtype, to.data, from.count());
}

// Calls visit(the step's first row, its rows).
template <class Visit>
void ForEachStep(const Tensor& batch_sizes, size_t total, bool is_reversed, const Visit& visit) {
  const size_t steps = batch_sizes.sizes[0];
  size_t done = 0;
  for (size_t i = 0; i < steps; ++i) {
    const size_t t = is_reversed ? steps - 1 - i : i;
    const auto rows = static_cast<size_t>(batch_sizes.As<int64_t>()[t * batch_sizes.strides[0]]);
    Require(rows <= total - done, "batch_sizes", "exceeds the input");
    if (rows > 0) visit(is_reversed ? total - done - rows : done, rows);
    done += rows;
  }
  Require(done == total, "batch_sizes", "falls short of the input");
}

// The weights that each step multiplies by, packed if enough steps will repay that.
class StepWeights {
 public:
  StepWeights(Call& call, Tensor matrix, size_t steps)
      : call_(call), layout_(AsMatrices(call, matrix)), data_(matrix.data) {
    constexpr size_t kLeastSteps = 4;
    if (steps < kLeastSteps) return;
    size_t bytes = 0;
    Check(softhalf_packed_size(&layout_, &bytes));
    data_ = call.Allocate(bytes);
    call.Run(softhalf_pack, layout_, matrix.data, data_, bytes);
    flags_ = SOFTHALF_PACKED_B;
  }

  // y = x * weights + beta * y + bias.
  void Multiply(Tensor x, Tensor y, float beta, Tensor bias) const {
    auto args = softhalf_gemm_defaults(AsMatrices(call_, x), layout_, AsMatrices(call_, y));
    args.flags = flags_;
    args.beta = beta;
    args.bias = AsRows(call_, bias);
    call_.Run(softhalf_gemm, args, x.data, data_, bias.data, y.data);
  }

 private:
  Call& call_;
  softhalf_layout layout_;
  char* data_;
  softhalf_flags flags_ = 0;
};

// Gives y, h and c, which for a GRU is one zero. It keeps the gates, the memos, and h before each
// step.
template <class Cell>
void Forward(Call& call, const Tensor& x, const Tensor& h0, const OptionalTensor& c0,
             const RawTensor& input_weights, const Tensor& state_weights,
             const OptionalTensor& input_bias, const OptionalTensor& state_bias,
             const Tensor& batch_sizes, bool is_reversed) {
  RequireOneDtype(x, h0, c0, input_weights, state_weights, input_bias, state_bias);
  const size_t total = x.sizes[0], batch = h0.sizes[0], n = h0.sizes[1], width = Cell::kGates * n;
  Require(x.rank == 2 && h0.rank == 2 && (Cell::kHasCell ? c0.shape() == h0.shape() : !c0) &&
              input_weights.shape() == Sizes{width, x.sizes[1]} &&
              state_weights.shape() == Sizes{width, n} && batch_sizes.rank == 1 &&
              batch_sizes.dtype == SOFTHALF_INT64,
          "the shapes", "do not match");
  const Tensor y = call.Result(x.dtype, {total, n}), h = call.ResultLike(h0);
  const Tensor c = call.Result(x.dtype, Cell::kHasCell ? h0.shape() : Sizes());
  const bool keeps = call.IsRecorded();
  const auto floats = [&](size_t rows, size_t cols) {
    return call.Scratch(SOFTHALF_FP32, {rows, cols});
  };
  const Tensor gates = keeps ? call.Result(SOFTHALF_FP32, {total, width}) : floats(total, width);
  const Tensor memos = keeps ? call.Result(SOFTHALF_FP32, {total, n}) : floats(batch, n);
  const Tensor before = keeps ? call.ResultLike(y) : Tensor();
  const Tensor hidden = floats(batch, width), wide_h = floats(batch, n), wide_c = floats(batch, n);
  call.Copy(h0, h);
  call.Copy(Cell::kHasCell ? Tensor(c0) : call.Number(0), c);
  Multiply(call, x, input_weights.Transposed(0, 1), gates, input_bias);
  const StepWeights weights(call, state_weights.Transposed(0, 1), batch_sizes.sizes[0]);
  const Tensor bias = state_bias ? Scaled(call, state_bias, 1).WithRank(2) : Tensor();
  ForEachStep(batch_sizes, total, is_reversed, [&](size_t first, size_t rows) {
    const Tensor own_h = Slice(h, 0, rows), own_c = Cell::kHasCell ? Slice(c, 0, rows) : Tensor();
    const Step step = {
        Slice(gates, first, rows), Slice(hidden, 0, rows), Slice(memos, keeps ? first : 0, rows),
        Slice(wide_h, 0, rows),    Slice(wide_c, 0, rows), {}};
    if (keeps) Convert(own_h, Slice(before, first, rows));
    weights.Multiply(own_h, step.hidden, 0, bias);
    Convert(Cell::kHasCell ? own_c : own_h, Cell::kHasCell ? step.c : step.h);
    Cell::Forward(call, step, n);
    Convert(step.h, own_h);
    if (Cell::kHasCell) Convert(step.c, own_c);
    Convert(own_h, Slice(y, first, rows));
  });
}

template <class Cell>
void Backward(Call& call, const Tensor& dy, const Tensor& dh_last, const Tensor& dc_last,
              const Tensor& kept_gates, const Tensor& kept_memos, const Tensor& before,
              const Tensor& x, const Tensor& h0, const OptionalTensor& c0,
              const Tensor& input_weights, const Tensor& state_weights,
              const OptionalTensor& input_bias, const OptionalTensor& state_bias,
              const Tensor& batch_sizes, bool is_reversed) {
  const size_t total = x.sizes[0], batch = h0.sizes[0], n = h0.sizes[1], width = Cell::kGates * n;
  const Tensor gates = call.Dense(kept_gates), memos = call.Dense(kept_memos);
  const auto floats = [&](size_t cols) { return call.Scratch(SOFTHALF_FP32, {batch, cols}); };
  const Tensor hidden = floats(width), dh = floats(n), dc = floats(n), work = floats(n);
  const Tensor d_state = call.Scratch(x.dtype, {total, width});
  const Tensor d_input = Cell::kHasCell ? d_state : call.Scratch(x.dtype, {total, width});
  call.Copy(dh_last, dh);
  call.Copy(dc_last, dc);
  const StepWeights weights(call, state_weights, batch_sizes.sizes[0]);
  ForEachStep(batch_sizes, total, !is_reversed, [&](size_t first, size_t rows) {
    const Step step = {Slice(gates, first, rows), Slice(hidden, 0, rows), Slice(memos, first, rows),
                       Slice(dh, 0, rows),        Slice(dc, 0, rows),     Slice(work, 0, rows)};
    Pointwise(call, Operator(SOFTHALF_ADD), step.h, step.h, Slice(dy, first, rows));
    if (!Cell::kHasCell) call.Copy(Slice(before, first, rows), step.work);
    Cell::Backward(call, step, n, Slice(d_input, first, rows));
    Convert(step.hidden, Slice(d_state, first, rows));
    weights.Multiply(Slice(d_state, first, rows), step.h, 1, {});
  });
  if (const Tensor to = call.Gradient(0, x)) Multiply(call, d_input, input_weights, to);
  if (const Tensor to = call.Gradient(1, h0)) call.Copy(dh, to);
  if (const Tensor to = call.Gradient(2, c0)) call.Copy(dc, to);
  if (const Tensor to = call.Gradient(3, input_weights))
    Multiply(call, d_input.Transposed(0, 1), x, to);
  if (const Tensor to = call.Gradient(4, state_weights))
    Multiply(call, d_state.Transposed(0, 1), before, to);
  if (const Tensor to = call.Gradient(5, input_bias)) Reduce(call, SOFTHALF_SUM, d_input, 1, to);
  if (const Tensor to = call.Gradient(6, state_bias)) Reduce(call, SOFTHALF_SUM, d_state, 1, to);
}

}  // namespace

Kernels RecurrentKernels() {
  return {{"lstm layer", kDifferentiable<Forward<Lstm>, Backward<Lstm>>},
          {"gru layer", kDifferentiable<Forward<Gru>, Backward<Gru>>}};
}

}  // namespace softhalf::python::operators
