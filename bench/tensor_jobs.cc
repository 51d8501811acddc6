#include "tensor_jobs.h"

#include "peers/pytorch.h"
#include "rows.h"

namespace bench {

Operand::operator softhalf::Output() const {
  const auto size = [&](uint32_t back) {
    return back > layout.rank ? 1 : layout.sizes[layout.rank - back];
  };
  const auto stride = [&](uint32_t back) {
    return back > layout.rank ? CountOf(layout) : layout.strides[layout.rank - back];
  };
  softhalf::Output output;
  output.data = values.data();
  output.layout = {layout.dtype, size(3), size(2), size(1), stride(3), stride(2), stride(1)};
  return output;
}

Operand::operator softhalf::Input() const {
  const softhalf::Output output = *this;
  softhalf::Input input;
  input.data = output.data;
  input.layout = output.layout;
  return input;
}

size_t CountOf(const softhalf_tensor& layout) {
  size_t count = 1;
  for (size_t axis = 0; axis < layout.rank; ++axis) count *= layout.sizes[axis];
  return count;
}

std::string NameOf(const Shape& shape) {
  std::string name;
  for (const size_t size : shape) name += (name.empty() ? "" : "x") + std::to_string(size);
  return name;
}

Operands TensorJob::Make(softhalf_dtype dtype) const {
  Operands operands;
  for (softhalf_tensor layout : layouts) {
    const Array values(SOFTHALF_FP32, CountOf(layout));
    const softhalf_tensor flat = Dense({CountOf(layout)}, kChannelsFirst, SOFTHALF_FP32);
    Require(softhalf::fill_uniform(nullptr, {values.data(), flat}, {0, 0, operands.size(), 0},
                                   is_positive ? 0.1f : -1));
    if (layout.dtype == SOFTHALF_NONE) layout.dtype = dtype;
    operands.push_back({Array(layout.dtype, CountOf(layout)), layout});
    const Array& array = operands.back().values;
    for (size_t i = 0; i < CountOf(layout); ++i) {
      float& value = values.floats()[i];
      if (layout.dtype == SOFTHALF_INT64)
        static_cast<int64_t*>(array.data())[i] =
            static_cast<int64_t>(std::abs(value) * (static_cast<double>(index_limit) - 1e-3));
      value = std::rint(value * 128) / 128 * scale;
    }
    if (layout.dtype == SOFTHALF_INT64) continue;
    const auto args = softhalf_convert_defaults(SOFTHALF_FP32, layout.dtype, CountOf(layout));
    Require(softhalf_convert(nullptr, &args, values.data(), array.data()));
  }
  return operands;
}

std::function<bool()> TensorJob::Check(const Operands& operands) const {
  if (!is_checked) return nullptr;
  return [job = *this, operands] {
    const Operands exact = job.Make(SOFTHALF_FP32);
    Require(job.prepare(OneThread(), exact)());
    const Array &expected = exact.back().values, &actual = operands.back().values;
    const size_t count = CountOf(exact.back().layout);
    if (expected.dtype() == SOFTHALF_INT64)
      return memcmp(expected.data(), actual.data(), count * sizeof(int64_t)) == 0;
    double size = 0;
    for (size_t i = 0; i < count; ++i) size += std::abs(expected[i]) / static_cast<double>(count);
    for (size_t i = 0; i < count; ++i) {
      if (!Near(actual[i], expected[i], 0x1p-7 * (std::abs(expected[i]) + size))) return false;
    }
    return true;
  };
}

std::vector<Contender> TensorJob::Ours(const softhalf_context* context) const {
  std::vector<Contender> ours;
  for (const softhalf_dtype dtype : kHalves) {
    const Operands operands = Make(dtype);
    ours.push_back({NameOf(dtype), [run = prepare(context, operands)] { Require(run()); },
                    Check(operands), work});
  }
  return ours;
}

void TensorJob::AddPyTorch(std::vector<Contender>& peers, const std::string& expression) const {
  const Operands operands = Make(SOFTHALF_FP32);
  AddPython(peers, "PyTorch fp32", "pytorch_rows.evaluate, '" + expression + "'", operands,
            Check(operands), work);
}

void AddBesidePyTorch(const Case& work, double goal, const std::string& prefix) {
  AddRow(prefix + work.name, work.unit, [=] {
    Contest contest = {work.job.Ours(), {}, {{{"PyTorch"}, goal}}};
    work.job.AddPyTorch(contest.peers, work.expression);
    return contest;
  });
}

void AddGrowth(const std::string& name, const Case& large, const Case& small) {
  AddRow("growth/" + name, large.unit, [=] {
    return Contest{large.job.Ours(), AsPeers(small.job.Ours(), "at a tenth"), {{{"*"}, kSteady}}};
  });
}

}  // namespace bench
