#include "builds.h"
#include "data.h"
#include "peers/pytorch.h"
#include "rows.h"

namespace bench {
namespace {

struct Softmax {
  size_t rows, cols;
  Array x, y;

  // The last `hidden` logits of each row are -Inf.
  Softmax(softhalf_dtype dtype, size_t row_count, size_t col_count, size_t hidden = 0)
      : rows(row_count),
        cols(col_count),
        x(Array::Random(dtype, rows * cols, 4)),
        y(dtype, rows * cols) {
    for (size_t i = 0; i < rows * cols; ++i) {
      if (i % cols >= cols - hidden) x.Set(i, -HUGE_VALF);
    }
  }

  double Elements() const { return static_cast<double>(rows * cols); }

  bool IsRight() const {
    const size_t last_row = (rows - 1) * cols;
    double sum = 0;
    for (size_t j = 0; j < cols; ++j) sum += std::exp(x[last_row + j]);
    for (size_t j = last_row; j < last_row + cols; ++j) {
      const double exact = std::exp(x[j]) / sum;
      if (sum == 0 ? !std::isnan(y[j]) : !Near(y[j], exact, 0x1p-7 * exact + 0x1p-24)) return false;
    }
    return true;
  }
};

std::vector<Contender> Ours(size_t rows, size_t cols, size_t hidden = 0) {
  std::vector<Contender> ours;
  for (const softhalf_dtype dtype : kHalves) {
    const Softmax job(dtype, rows, cols, hidden);
    const softhalf_softmax_args args =
        softhalf_softmax_defaults(softhalf_matrix(dtype, rows, cols));
    ours.push_back(
        {NameOf(dtype),
         [=] { Require(build->softmax(OneThread(), &args, job.x.data(), nullptr, job.y.data())); },
         [=] { return job.IsRight(); }, job.Elements()});
  }
  return ours;
}

void AddBesidePyTorch(size_t rows, size_t cols) {
  AddRow("softmax/" + std::to_string(rows) + "x" + std::to_string(cols), "elements/ns", [=] {
    Contest contest = {Ours(rows, cols), {}, {{{"PyTorch"}, 1.5}}};
    for (const softhalf_dtype dtype : {SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32}) {
      const Softmax job(dtype, rows, cols);
      AddPyTorch(
          contest.peers, "softmax", {rows, cols}, {job.x, job.y}, [=] { return job.IsRight(); },
          job.Elements());
    }
    return contest;
  });
}

void AddBesideOrdinary(const std::string& name, const std::string& how, size_t rows, size_t cols,
                       size_t hidden) {
  AddRow(name, "elements/ns", [=] {
    return Contest{Ours(rows, cols, hidden), AsPeers(Ours(512, 1024), how), {{{"*"}, kSteady}}};
  });
}

}  // namespace

void AddSoftmaxRows() {
  AddBesidePyTorch(512, 1024);
  AddBesidePyTorch(8, 128256);
  AddBesideOrdinary("growth/softmax/512x10240", "at a tenth", 512, 10240, 0);
  AddBesideOrdinary("data/softmax/mostly-inf", "on ordinary data", 512, 1024, 1000);
  AddBesideOrdinary("data/softmax/all-inf", "on ordinary data", 512, 1024, 1024);
}

}  // namespace bench
