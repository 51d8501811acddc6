// Each function draws valid arguments, declares the operands that they describe, and names the
// reference.
#ifndef SOFTHALF_TESTS_CALLS_OPERATIONS_OPERATIONS_H_
#define SOFTHALF_TESTS_CALLS_OPERATIONS_OPERATIONS_H_

#include "calls/trial.h"
#include "reference/reference.h"

namespace calls {

void Gemm(Trial& t, bool activates);
void Pack(Trial& t);

void Softmax(Trial& t, bool is_log);
void SoftmaxBackward(Trial& t, bool is_log);
void CrossEntropy(Trial& t);

void Convert(Trial& t);
void OptimizerStep(Trial& t);
void CountNonFinite(Trial& t);
void SumSquares(Trial& t);
void ScanFp16Range(Trial& t);

void Binary(Trial& t, bool is_product);
void Scale(Trial& t);
void Sums(Trial& t, bool of_columns);
void Norm(Trial& t, bool is_layer);
void NormBackward(Trial& t, bool is_layer);
void Activation(Trial& t);
void ActivationBackward(Trial& t);
void RotaryTable(Trial& t);
void Rotary(Trial& t, bool is_backward);
void Embedding(Trial& t, bool is_backward);

void Attention(Trial& t);
void AttentionBackward(Trial& t);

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
  return static_cast<softhalf_function>(t.choices.Between(SOFTHALF_RELU, SOFTHALF_TANH));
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

// For a reference that serves two operations.
template <class Reference>
auto Variant(Reference reference, bool is_second) {
  return [=](const auto& args, auto... buffers) { reference(args, is_second, buffers...); };
}

// Rows are shared out whole, so a large call needs several.
inline Shape AnyRows(Trial& t) {
  Shape shape = t.AnyShape(kElements / 2);
  if (t.settings.large && shape.rows < 3) shape = {shape.batch, 3, shape.rows * shape.cols / 2};
  return shape;
}

}  // namespace calls

#endif  // SOFTHALF_TESTS_CALLS_OPERATIONS_OPERATIONS_H_
