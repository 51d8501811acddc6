// Passes over whole lists of CPU tensors: the norms of gradients, clipping, and moving averages.
#include <algorithm>

#include "bindings.h"
#include "sweep.h"

namespace softhalf::python {
namespace {

using Tensors = std::vector<nb::handle>;

// What softhalf_sum_squares sums in fp32.
constexpr size_t kSquaresBlock = 4096;

struct Pass {
  Sweep sweep;
  softhalf_dtype dtype = SOFTHALF_NONE, other_dtype = SOFTHALF_NONE;
  uint64_t stream = 0;
};

std::vector<Pass> PassesOver(const Tensors& gradients, Sweep::Access access, Sweep::Order order) {
  std::vector<Pass> passes(gradients.size());
  for (size_t i = 0; i < passes.size(); ++i) {
    passes[i].dtype = passes[i].sweep.Add("gradient", gradients[i], access);
    passes[i].sweep.Plan(order);
  }
  return passes;
}

softhalf_tensor Line(softhalf_dtype dtype, size_t count) {
  return softhalf_dense(dtype, 1, &count);
}

softhalf_tensor Number() { return softhalf_dense(SOFTHALF_FP32, 0, nullptr); }

// x = op(x, number)
softhalf_status ApplyInPlace(const softhalf_context& context, softhalf_operator op,
                             softhalf_tensor line, void* x, float number) {
  softhalf_pointwise_args args = softhalf_pointwise_defaults(op, line);
  args.b = Number();
  return softhalf_pointwise(&context, &args, x, &number, nullptr, x);
}

std::vector<double> SumSquaresOfEach(const Tensors& gradients) {
  std::vector<Pass> passes = PassesOver(gradients, Sweep::kRead, Sweep::kOneSpan);
  std::vector<double> sums;
  RunEach(passes, [&](const softhalf_context& context, Pass& pass) {
    double* const sum = &sums.emplace_back(0);
    pass.sweep.Run(context, [&](const softhalf_context& threads, const Sweep::Span& span) {
      return softhalf_sum_squares(&threads, pass.dtype, span.count, span.data[0], sum);
    });
  });
  return sums;
}

std::vector<double> SumSquaresOfBlocks(const Tensors& gradients) {
  std::vector<Pass> passes = PassesOver(gradients, Sweep::kRead, Sweep::kOneSpan);
  std::vector<double> sums;
  RunEach(passes, [&](const softhalf_context& context, Pass& pass) {
    pass.sweep.Run(context, [&](const softhalf_context& /*threads*/, const Sweep::Span& span) {
      softhalf_status status = {SOFTHALF_OK, ""};
      for (size_t i = 0; i < span.count && status.code == SOFTHALF_OK; i += kSquaresBlock) {
        const char* block = static_cast<char*>(span.data[0]) + i * softhalf_dtype_size(pass.dtype);
        status = softhalf_sum_squares(nullptr, pass.dtype, std::min(kSquaresBlock, span.count - i),
                                      block, &sums.emplace_back(0));
      }
      return status;
    });
  });
  return sums;
}

void ApplyToEach(const Tensors& tensors, std::string_view name, float number) {
  const softhalf_operator op =
      Choose("operator", name, {{"multiply", SOFTHALF_MULTIPLY}, {"pow", SOFTHALF_POW}});
  std::vector<Pass> passes = PassesOver(tensors, Sweep::kUpdate, Sweep::kAnyOrder);
  RunEach(passes, [&](const softhalf_context& context, Pass& pass) {
    pass.sweep.Run(context, [&](const softhalf_context& threads, const Sweep::Span& span) {
      return ApplyInPlace(threads, op, Line(pass.dtype, span.count), span.data[0], number);
    });
  });
}

using Move = std::tuple<nb::handle, nb::handle, uint64_t, Shard>;

void MoveAverages(const std::vector<Move>& moves, float rate, uint64_t seed, uint64_t step) {
  std::vector<Pass> passes(moves.size());
  for (size_t i = 0; i < passes.size(); ++i) {
    const auto& [average, value, stream, shard] = moves[i];
    Pass& pass = passes[i];
    pass.dtype = pass.sweep.Add("average", average, Sweep::kUpdate);
    pass.other_dtype = pass.sweep.Add("value", value, Sweep::kRead);
    pass.stream = stream;
    pass.sweep.Plan(pass.dtype == SOFTHALF_FP32 ? Sweep::kAnyOrder : Sweep::kIndexed, shard);
  }
  RunEach(passes, [&](const softhalf_context& context, Pass& pass) {
    pass.sweep.Run(context, [&](const softhalf_context& threads, const Sweep::Span& span) {
      auto args = softhalf_pointwise_defaults(SOFTHALF_LERP, Line(pass.dtype, span.count));
      args.b = Line(pass.other_dtype, span.count);
      args.c = Number();
      if (pass.dtype != SOFTHALF_FP32) args.rounding = SOFTHALF_ROUND_STOCHASTIC;
      args.counter = {seed, step, pass.stream, span.index};
      return softhalf_pointwise(&threads, &args, span.data[0], span.data[1], &rate, span.data[0]);
    });
  });
}

}  // namespace

void BindTensorLists(nb::module_& module) {
  module.attr("_SQUARES_BLOCK") = kSquaresBlock;
  module.def("_sum_squares_of_each", SumSquaresOfEach, "gradients"_a, "sum_squares of each.");
  module.def("_sum_squares_of_blocks", SumSquaresOfBlocks, "gradients"_a,
             "The terms that sum_squares adds in order, for one tensor after another.");
  module.def("_apply_to_each", ApplyToEach, "tensors"_a, "operator"_a, "number"_a,
             "In place: 'multiply' by the number, or 'pow' to it.");
  module.def("_move_averages", MoveAverages, "moves"_a, "rate"_a, "seed"_a, "step"_a,
             "For each (average, value, stream, shard), lerp in place with stochastic rounding.");
}

}  // namespace softhalf::python
