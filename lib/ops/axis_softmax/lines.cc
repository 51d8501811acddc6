// Hands long, contiguous lines to the row functions, and all others to columns.h.
#include "loops/row_groups.h"
#include "ops/axis_softmax/columns.h"
#include "ops/axis_softmax/op.h"
#include "ops/softmax/cross_entropy.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// The tensors of a call as lines. Those that it lacks are absent.
struct Problem {
  Problem(const softhalf_tensor& input, const void* x_data, const softhalf_tensor& gradient,
          const void* dy_data, const softhalf_tensor& output, void* y_data, uint32_t axis,
          const AxisOrder& across)
      : x(input, x_data, across, AxisOrder::RowMajor(input, 1U << axis)),
        dy(gradient, dy_data, across, AxisOrder::RowMajor(input, 1U << axis)),
        y(output, y_data, across, AxisOrder::RowMajor(input, 1U << axis)),
        length(x.along.count()),
        run(Min(Min(x.across.run(), dy.across.run()), y.across.run())) {}

  // Lines shorter than `shortest` go across, even if they are contiguous.
  bool HasRows(size_t shortest = kGroupsRows ? kLanes : 8 * kLanes) const {
    const auto is_contiguous = [](const auto& lines) {
      return lines.dtype == SOFTHALF_NONE || lines.along.stride() == 1;
    };
    return is_contiguous(x) && is_contiguous(dy) && is_contiguous(y) &&
           !GoesAcross(run, 0, x.along, shortest);
  }

  // Calls body(lines) for each run, on one thread. The row functions share out its rows.
  template <class Body>
  void ForEachRun(const Body& body) const {
    ForEachPiece({0, x.across.count()}, run, body);
  }

  template <class Void>
  softhalf_layout RowsOf(const Lines<Void>& lines) const {
    return {lines.dtype, 1, run, length, 0, lines.across.stride(), 1};
  }

  // Calls body(columns, lines) on all threads.
  template <class Body>
  void ShareColumns(const softhalf_context& context, Columns::Kind kind, softhalf_flags flags,
                    const Body& body) const {
    const LineGroups groups(x.across.count(), run,
                            ColumnsAtOnce(length, dy.dtype != SOFTHALF_NONE));
    groups.Share(context, 2 * length, [&](Range lines) {
      const size_t first = lines.begin;
      body(Columns{kind, x.Columns(first), dy.Columns(first), y.Columns(first), Count(lines), flags,
                   nullptr, 0, nullptr},
           lines);
    });
  }

  const Lines<const void> x, dy;
  const Lines<void> y;
  const size_t length, run;
};

constexpr softhalf_tensor kAbsent = {};

void FindLosses(const softhalf_context& context, const softhalf_axis_cross_entropy_args& args,
                const op::AxisCrossEntropy& call, float scale) {
  const Problem problem(args.logits, call.logits, kAbsent, nullptr, args.gradient, call.gradient,
                        args.axis, AxisOrder::RowMajor(args.logits, ~(1U << args.axis)));
  if (problem.HasRows(8 * kLanes)) {
    return problem.ForEachRun([&](Range lines) {
      const softhalf_cross_entropy_args rows = {
          0,          args.target_dtype, SOFTHALF_REDUCE_SUM,       scale,
          args.flags, args.ignore_index, problem.RowsOf(problem.x), problem.RowsOf(problem.y)};
      const char* const targets = static_cast<const char*>(call.targets) +
                                  lines.begin * softhalf_dtype_size(args.target_dtype);
      Compute(context, rows,
              op::CrossEntropy{problem.x.Columns(lines.begin).data, targets,
                               call.row_losses + lines.begin, nullptr,
                               problem.y.Columns(lines.begin).data});
    });
  }
  problem.ShareColumns(
      context, Columns::kCrossEntropy, args.flags, [&](Columns columns, Range lines) {
        size_t targets[kMostColumns];
        for (size_t j = 0; j < columns.count; ++j) {
          const int64_t target = IndexAt(args.target_dtype, call.targets, lines.begin + j);
          targets[j] = target == args.ignore_index ? SIZE_MAX : static_cast<size_t>(target);
        }
        columns.targets = targets;
        columns.gradient_scale = scale;
        columns.losses = call.row_losses + lines.begin;
        Normalise(columns);
      });
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_axis_args& args,
             const op::AxisSoftmax& call) {
  const Problem problem(args.x, call.x, kAbsent, nullptr, args.y, call.y, args.axis,
                        AxisOrder::AsStored(args.x, ~(1U << args.axis)));
  if (!problem.HasRows()) {
    return problem.ShareColumns(context, call.is_log ? Columns::kLogSoftmax : Columns::kSoftmax,
                                args.flags,
                                [](const Columns& columns, Range) { Normalise(columns); });
  }
  const softhalf_softmax_args rows = {
      0, 1, args.flags, problem.RowsOf(problem.x), problem.RowsOf(problem.y), {}};
  problem.ForEachRun([&](Range lines) {
    const op::Softmax buffers = {problem.x.Columns(lines.begin).data, nullptr,
                                 problem.y.Columns(lines.begin).data};
    call.is_log ? Compute(context, rows, op::LogSoftmax{buffers}) : Compute(context, rows, buffers);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_axis_softmax_backward_args& args,
             const op::AxisSoftmaxBackward& call) {
  const Problem problem(args.y, call.y, args.dy, call.dy, args.dx, call.dx, args.axis,
                        AxisOrder::AsStored(args.y, ~(1U << args.axis)));
  if (!problem.HasRows()) {
    return problem.ShareColumns(context, call.is_log ? Columns::kLogBackward : Columns::kBackward,
                                args.flags,
                                [](const Columns& columns, Range) { Normalise(columns); });
  }
  const softhalf_softmax_backward_args rows = {0,
                                               1,
                                               args.flags,
                                               problem.RowsOf(problem.x),
                                               problem.RowsOf(problem.dy),
                                               problem.RowsOf(problem.y),
                                               {}};
  problem.ForEachRun([&](Range lines) {
    const size_t first = lines.begin;
    Compute(context, rows,
            op::SoftmaxBackward{problem.x.Columns(first).data, problem.dy.Columns(first).data,
                                nullptr, problem.y.Columns(first).data, call.is_log});
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_axis_cross_entropy_args& args,
             const op::AxisCrossEntropy& call) {
  const size_t lines = op::LineCount(args);
  const float divisor = DivisorOf(args, call.targets, lines);
  if (CountOf(args.logits) > 0) {
    FindLosses(context, args, call, args.gradient_scale / divisor);
  } else {
    for (size_t i = 0; i < lines; ++i) call.row_losses[i] = 0;
  }
  if (call.loss != nullptr) *call.loss = TotalLoss(call.row_losses, lines, divisor, args.flags);
}

}  // namespace softhalf::SOFTHALF_LEVEL
