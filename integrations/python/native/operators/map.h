// Elementwise formulas of several steps. They run in fp32, a piece at a time, and round once.
#ifndef SOFTHALF_PYTHON_OPERATORS_MAP_H_
#define SOFTHALF_PYTHON_OPERATORS_MAP_H_

#include <array>
#include <tuple>

#include "operators/call.h"

namespace softhalf::python::operators {

// Calls work(first, end) on PyTorch's threads, for shares of at least `least` that cover `count`.
template <class Work>
void InShares(Call& call, size_t count, size_t least, const Work& work) {
  const softhalf_context& context = call.context();
  const size_t tasks = std::clamp<size_t>(count / least, 1, context.threads);
  if (tasks == 1) return work(0, count);
  auto share = [&](size_t task) { work(count * task / tasks, count * (task + 1) / tasks); };
  context.parallel_for(
      context.pool, tasks,
      [](void* job, size_t task) { (*static_cast<decltype(share)*>(job))(task); }, &share);
}

// For dense arrays that are known to be valid, so that the conversion cannot be refused.
inline void Convert(softhalf_dtype from, const void* source, softhalf_dtype to, void* destination,
                    size_t count) {
  const softhalf_convert_args args = softhalf_convert_defaults(from, to, count);
  static_cast<void>(softhalf_convert(nullptr, &args, source, destination));
}

// Whether two dense tensors share memory without being one.
inline bool Straddles(const Tensor& x, const Tensor& y) {
  return x.data != y.data && x.data < y.data + y.SpannedBytes() &&
         y.data < x.data + x.SpannedBytes();
}

// y = formula(inputs...). They have the dtype of y, and broadcast to it.
template <class Formula, class... Inputs>
void Map(Call& call, Tensor y, const Formula& formula, const Inputs&... inputs) {
  constexpr size_t kPiece = 2048, kLeastShare = 32768, kInputs = sizeof...(Inputs);
  RequireOneDtype(y, inputs...);
  Require(y.dtype <= SOFTHALF_FP32, "an operand", "has another type");
  const Order order = OrderOf(y);
  const std::array<Tensor, kInputs> dense = {call.Dense(inputs.Expanded(y.shape()), order)...};
  const auto straddles_y = [&](const Tensor& x) { return Straddles(x, y); };
  if (!y.IsDense(order) || std::any_of(dense.begin(), dense.end(), straddles_y)) {
    y = call.Staged(y, order);
  }
  InShares(call, y.count(), kLeastShare, [&](size_t first, size_t end) {
    alignas(64) std::array<std::array<float, kPiece>, kInputs> wide;
    for (; first < end; first += kPiece) {
      const size_t count = std::min(kPiece, end - first), offset = first * y.element_bytes();
      for (size_t i = 0; i < kInputs; ++i) {
        Convert(y.dtype, dense[i].data + offset, SOFTHALF_FP32, wide[i].data(), count);
      }
      std::apply(
          [&](auto&... each) {
            for (size_t i = 0; i < count; ++i) wide[0][i] = formula(each[i]...);
          },
          wide);
      Convert(SOFTHALF_FP32, wide[0].data(), y.dtype, y.data + offset, count);
    }
  });
}

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_MAP_H_
