// All that training changes. With the recipe, it is what a checkpoint holds.
#ifndef SOFTHALF_EXAMPLES_TRAIN_STATE_H_
#define SOFTHALF_EXAMPLES_TRAIN_STATE_H_

#include "checkpoint.h"
#include "optimizer.h"

template <class T>
struct State {
  State(const softhalf_context* context, const std::vector<Parameter<T>*>& all,
        const Recipe& recipe)
      : parameters(all), optimizer(context, all, recipe) {}

  void Transfer(Archive& archive) {
    archive(steps_done);
    archive.Expect(steps_done <= kMostSteps, "number of steps");
    for (Parameter<T>* parameter : parameters) archive(parameter->weights.values);
    optimizer.Transfer(archive, steps_done);
  }

  // From an archive whose recipe has been read.
  void Resume(Archive& archive) {
    Transfer(archive);
    archive.ExpectEnd();
  }

  uint64_t steps_done = 0;
  std::vector<Parameter<T>*> parameters;
  Optimizer<T> optimizer;
};

// Calls body(zero, name), with a zero of the type that `dtype` stands for.
template <class Body>
void WithDtype(softhalf_dtype dtype, const Body& body) {
  if (dtype == SOFTHALF_BF16) return body(softhalf::bf16(0), "bf16");
  if (dtype == SOFTHALF_FP16) return body(softhalf::fp16(0), "fp16");
  body(0.0f, "fp32");
}

#endif  // SOFTHALF_EXAMPLES_TRAIN_STATE_H_
