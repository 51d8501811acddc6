#include "tensor_jobs.h"

#include "peers/pytorch.h"
#include "rows.h"

namespace bench {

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
      value = std::round(value * 128) / 128;
    }
    if (layout.dtype == SOFTHALF_INT64) continue;
    const auto args = softhalf_convert_defaults(SOFTHALF_FP32, dtype, CountOf(layout));
    Require(softhalf_convert(nullptr, &args, values.data(), array.data()));
  }
  return operands;
}

std::function<bool()> TensorJob::Check(const Operands& operands) const {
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

void AddBesidePyTorch(const std::string& name, const std::string& unit, const TensorJob& job,
                      const std::string& expression, double goal) {
  AddRow(name, unit, [=] {
    Contest contest = {job.Ours(), {}, {{{"PyTorch"}, goal}}};
    job.AddPyTorch(contest.peers, expression);
    return contest;
  });
}

void AddGrowth(const std::string& name, const std::string& unit, const TensorJob& large,
               const TensorJob& small) {
  AddRow("growth/" + name, unit, [=] {
    return Contest{large.Ours(), AsPeers(small.Ours(), "at a tenth"), {{{"*"}, kSteady}}};
  });
}

}  // namespace bench
