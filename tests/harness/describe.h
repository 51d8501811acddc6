// The one description of an operation's calls. Its bit tests, argument tests, guard pages, threads,
// fuzzing and GPU comparison all run on that.
//
// A description is a function(trial, op, ...) that draws valid arguments, calls Settle, declares
// the operands in the order and by the names of the C function, and calls Check.
#ifndef SOFTHALF_TESTS_HARNESS_DESCRIBE_H_
#define SOFTHALF_TESTS_HARNESS_DESCRIBE_H_

#include <algorithm>

#include "harness/trial.h"
#include "operations.h"

// SOFTHALF_DESCRIBE(name, description, trials of its bit test, further arguments...)
#define SOFTHALF_DESCRIBE(name, ...) SOFTHALF_REGISTER(name, OPERATION(name), true, __VA_ARGS__)
// For an operation that no GPU has.
#define SOFTHALF_DESCRIBE_ON_CPU(name, ...) \
  SOFTHALF_REGISTER(name, CPU_OPERATION(name), false, __VA_ARGS__)
#define SOFTHALF_REGISTER(name, function, has_gpu, description, ...)                          \
  const bool name##_is_described = Register(                                                  \
      #name, __FILE__, has_gpu,                                                               \
      [](Trial& t, auto... rest) { description(t, Op{function, reference::name}, rest...); }, \
      __VA_ARGS__)

namespace calls {

template <class Function, class Reference>
struct Op {
  Function function;
  Reference reference;
};
template <class Function, class Reference>
Op(Function, Reference) -> Op<Function, Reference>;

template <class Describe, class... Rest>
bool Register(const char* name, const char* file, bool has_gpu, Describe describe, int trials,
              Rest... rest) {
  Operations().push_back({name, file, has_gpu, trials, [=](Trial& t) { describe(t, rest...); }});
  return true;
}

// About how much work makes a task.
constexpr size_t kElements = size_t{1} << 15;
constexpr size_t kProducts = size_t{1} << 20;

constexpr softhalf_flags kFlush = SOFTHALF_FLUSH_TINY;

template <class Args>
Args Blank() {
  Args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  return args;
}

inline softhalf_function AnyFunction(Trial& t) {
  return static_cast<softhalf_function>(t.choices.Between(SOFTHALF_RELU, SOFTHALF_HARDSWISH));
}

inline int64_t AnyIgnoreIndex(Trial& t) {
  return t.choices.Pick<int64_t>({-100, -1, 0, 1, INT32_MIN});
}

// For a `function` that takes the arguments, the threads and the size.
template <class Function, class Args>
auto Query(Trial& t, Function function, const Args& args) {
  return [&t, function, &args](size_t threads, softhalf_workspace_size* size) {
    return function(t.Pass(args), threads, size);
  };
}

// Rows are shared out whole, so a large call needs several.
inline Shape AnyRows(Trial& t) {
  Shape shape = t.AnyShape(kElements / 2);
  if (t.settings.large && shape.rows < 3) shape = {shape.batch, 3, shape.rows * shape.cols / 2};
  return shape;
}

inline softhalf_counter AnyCounter(Trial& t) {
  return {t.Counter(), t.Counter(), t.Counter(), t.Counter()};
}

inline uint32_t AnyAxes(Trial& t, const softhalf_tensor& tensor) {
  return static_cast<uint32_t>(t.choices.Below(size_t{1} << tensor.rank));
}

// A shape, and one of its axes.
inline Extents AnyLines(Trial& t, uint32_t& axis, size_t task) {
  Extents shape = t.AnyExtents(task);
  if (shape.empty()) shape = {1};
  axis = static_cast<uint32_t>(t.choices.Below(shape.size()));
  return shape;
}

// For an operation that takes softhalf_axis_args.
template <class Op>
void AlongAxis(Trial& t, Op op, softhalf_flags flags) {
  auto args = Blank<softhalf_axis_args>();
  args.flags = t.Flags(flags);
  t.Tensor(args.y, AnyLines(t, args.axis, kElements));
  t.Like(args.x, args.y);
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x), {flags == kFlush ? Content::kNumbers : Content::kMask});
  t.Check(op, args, x, t.OutputOver("y", Of(args.y), {&x}));
}

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_DESCRIBE_H_
