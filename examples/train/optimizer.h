// AdamW over all parameters, with loss scaling and gradient clipping.
#ifndef SOFTHALF_EXAMPLES_TRAIN_OPTIMIZER_H_
#define SOFTHALF_EXAMPLES_TRAIN_OPTIMIZER_H_

#include "matrix.h"
#include "options.h"

template <class T>
class Optimizer {
 public:
  Optimizer(const softhalf_context* context, const std::vector<Parameter<T>*>& parameters,
            const Recipe& recipe)
      : context_(context) {
    args_.update = recipe.update;
    args_.learning_rate = recipe.learning_rate;
    args_.seed = recipe.seed;
    args_.flags = recipe.flags();
    // Only fp16 needs a loss scale: the others have the range of fp32.
    if (softhalf::dtype_of<T>() != SOFTHALF_FP16) scaler_.scale = scaler_.max_scale = 1;
    for (Parameter<T>* parameter : parameters) slots_.push_back(NewSlot(parameter));
  }

  // What the next gradients must be multiplied by.
  float loss_scale() const { return static_cast<float>(scaler_.scale); }

  // Skips the step, and lowers the loss scale, if the gradients overflowed.
  void Step() {
    double squares = 0;
    for (const Slot& slot : slots_) {
      const std::vector<T>& gradients = slot.parameter->gradients.values;
      Check(softhalf::sum_squares(context_, gradients.data(), gradients.size(), &squares));
    }
    softhalf::ScaledStep step;
    Check(scaler_.update(squares, &step, kMaxNorm));
    if (step.verdict == SOFTHALF_SCALER_AT_FLOOR) {
      throw std::runtime_error("the gradients overflow at any loss scale; try a lower --lr");
    }
    if (step.verdict == SOFTHALF_SCALER_SKIP) return;

    args_.gradient_scale = step.gradient_scale;
    args_.tensor = 0;
    for (Slot& slot : slots_) {
      std::vector<T>& weights = slot.parameter->weights.values;
      const softhalf::OptimizerState<Moment> state = {slot.moment1.data(), slot.moment2.data(),
                                                      slot.kahan.data(), slot.master.data()};
      Check(optimizer_step(context_, weights.data(), slot.parameter->gradients.values.data(),
                           weights.size(), state, args_));
      ++args_.tensor;
    }
    ++args_.step;
  }

  // Some of the `steps_done` may have been skipped.
  void Transfer(Archive& archive, uint64_t steps_done) {
    archive(args_.step);
    archive.Expect(args_.step >= 1 && args_.step <= steps_done + 1, "optimizer step");
    archive(scaler_.scale);
    archive.Expect(scaler_.scale >= scaler_.min_scale && scaler_.scale <= scaler_.max_scale,
                   "loss scale");
    archive(scaler_.finite_steps);
    for (Slot& slot : slots_) {
      archive(slot.moment1);
      archive(slot.moment2);
      archive(slot.kahan);
      archive(slot.master);
    }
  }

 private:
  using Moment = std::conditional_t<std::is_same_v<T, float>, float, softhalf::bf16>;
  static constexpr double kMaxNorm = 1;

  struct Slot {
    Parameter<T>* parameter;
    std::vector<Moment> moment1, moment2;
    std::vector<softhalf::bf16> kahan;  // these two are empty unless chosen
    std::vector<float> master;
  };

  Slot NewSlot(Parameter<T>* parameter) const {
    const std::vector<T>& weights = parameter->weights.values;
    const std::vector<Moment> zeros(weights.size(), Moment(0));
    Slot slot = {parameter, zeros, zeros, {}, {}};
    if (args_.update == SOFTHALF_UPDATE_KAHAN) slot.kahan.resize(weights.size(), softhalf::bf16(0));
    if (args_.update == SOFTHALF_UPDATE_MASTER) {
      slot.master.resize(weights.size());
      Check(softhalf::convert(context_, weights.data(), slot.master.data(), weights.size()));
    }
    return slot;
  }

  const softhalf_context* context_;
  softhalf::OptimizerOptions args_;
  softhalf::DynamicLossScale scaler_;
  std::vector<Slot> slots_;
};

#endif  // SOFTHALF_EXAMPLES_TRAIN_OPTIMIZER_H_
