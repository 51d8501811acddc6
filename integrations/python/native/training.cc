// Optimizer steps, scans of a tensor, and loss scaling.
#include <cstring>
#include <limits>

#include "bindings.h"

namespace softhalf::python {
namespace {

// The arguments of a step that do not come from its arrays, checked. That lets an optimizer refuse
// a step before it has changed any parameter.
using StepRule = softhalf_optimizer_args;

void MakeRule(StepRule* self, std::string_view algorithm, double lr,
              std::tuple<double, double> betas, double eps, double weight_decay, double momentum,
              double dampening, bool nesterov, double gradient_scale, std::string_view update,
              uint64_t seed) {
  StepRule args = softhalf_optimizer_defaults(
      Choose("algorithm", algorithm,
             {{"adamw", SOFTHALF_ADAMW}, {"adam", SOFTHALF_ADAM}, {"sgd", SOFTHALF_SGD}}),
      SOFTHALF_BF16, 0);
  args.update = Choose("update", update,
                       {{"stochastic", SOFTHALF_UPDATE_STOCHASTIC},
                        {"nearest", SOFTHALF_UPDATE_NEAREST},
                        {"kahan", SOFTHALF_UPDATE_KAHAN},
                        {"master", SOFTHALF_UPDATE_MASTER}});
  args.flags = nesterov ? SOFTHALF_NESTEROV : 0;
  args.seed = seed;
  args.learning_rate = lr;
  args.weight_decay = weight_decay;
  args.gradient_scale = gradient_scale;
  std::tie(args.beta1, args.beta2) = betas;
  args.epsilon = eps;
  args.momentum = momentum;
  args.dampening = dampening;
  Check(softhalf_optimizer_step(nullptr, &args, nullptr, nullptr, nullptr, nullptr, nullptr));
  *self = args;
}

void OptimizerStep(const StepRule& rule, const Array& weights_array, const Array& gradients_array,
                   const OptionalArray& moment1_array, const OptionalArray& moment2_array,
                   const OptionalArray& extra_array, uint64_t step, uint64_t tensor,
                   uint64_t first_index) {
  Call call;
  Operand& weights = call.Output("weights", weights_array);
  Operand& gradients = call.Input("gradients", gradients_array);
  gradients.RequireShape(weights.shape());
  Operand& moment1 = call.Output("moment1", moment1_array, weights.shape());
  Operand& moment2 = call.Output("moment2", moment2_array, weights.shape());
  Operand& extra = call.Output("extra", extra_array, weights.shape());
  for (Operand* operand : {&weights, &gradients, &moment1, &moment2, &extra}) operand->Flat();

  softhalf_optimizer_args args = rule;
  if (weights.dtype() == SOFTHALF_FP32) args.update = SOFTHALF_UPDATE_STOCHASTIC;
  const softhalf_dtype extra_dtype = args.update == SOFTHALF_UPDATE_MASTER  ? SOFTHALF_FP32
                                     : args.update == SOFTHALF_UPDATE_KAHAN ? SOFTHALF_BF16
                                                                            : SOFTHALF_NONE;
  Require(extra.dtype() == extra_dtype, "extra",
          "must be float32 for a master copy, bfloat16 for Kahan's, and otherwise absent");
  Require(!moment2 || moment2.dtype() == moment1.dtype(), "moment2",
          "must have the type of moment1");
  args.weight_dtype = weights.dtype();
  args.gradient_dtype = gradients.dtype();
  if (moment1) args.moment_dtype = moment1.dtype();
  args.count = weights.count();
  args.step = step;
  args.tensor = tensor;
  args.first_index = first_index;
  call.Run<softhalf_optimizer_step>(&args, weights.data(), gradients.data(), moment1.data(),
                                    moment2.data(), extra.data());
}

template <class Total, auto kKernel>
Total Scan(const Array& x_array) {
  Call call;
  Operand& x = call.Input("x", x_array);
  x.Flat();
  Total total = {};
  if (call.IsOnHost()) {
    call.Run<kKernel>(x.dtype(), x.count(), x.data(), &total);
    return total;
  }
  // A GPU keeps the total in its own memory.
  const nb::str int64(DtypeName(SOFTHALF_INT64));
  const Operand& words = call.Result("total", {std::nullopt, int64}, {sizeof total / 8}, x);
  words.array().attr("zero_")();
  call.Run<kKernel>(x.dtype(), x.count(), x.data(), words.data<Total>());
  const nb::object fetched = words.array().attr("cpu")();
  std::memcpy(&total, AsTorch(fetched)->Describe("total", fetched).data, sizeof total);
  return total;
}

// Lets pickle and copy take a struct as a tuple of those members. The others start as in `usual`.
template <class Struct, class... Members>
void BindPickling(nb::class_<Struct>& type, const Struct& usual, Members Struct::*... members) {
  type.def(
      "__reduce__",
      [=](const Struct& self) {
        const nb::object make = nb::module_::import_("copyreg").attr("__newobj__");
        return nb::make_tuple(make, nb::make_tuple(nb::type<Struct>()),
                              std::tuple(self.*members...));
      },
      nb::sig("def __reduce__(self) -> tuple[Any, ...]"));
  type.def("__setstate__", [=](Struct* self, const std::tuple<Members...>& state) {
    *self = usual;
    std::tie(self->*members...) = state;
  });
}

void BindOptimizer(nb::module_& module) {
  const auto usual = softhalf_optimizer_defaults(SOFTHALF_ADAM, SOFTHALF_BF16, 0);
  nb::class_<StepRule> rule(module, "StepRule", "The checked hyperparameters of optimizer_step.");
  BindPickling(rule, usual, &StepRule::algorithm, &StepRule::update, &StepRule::flags,
               &StepRule::seed, &StepRule::learning_rate, &StepRule::weight_decay,
               &StepRule::gradient_scale, &StepRule::beta1, &StepRule::beta2, &StepRule::epsilon,
               &StepRule::momentum, &StepRule::dampening);
  rule.def("__init__", MakeRule, "algorithm"_a, nb::kw_only(), "lr"_a = usual.learning_rate,
           "betas"_a = std::tuple(usual.beta1, usual.beta2), "eps"_a = usual.epsilon,
           "weight_decay"_a = 0.0, "momentum"_a = 0.0, "dampening"_a = 0.0, "nesterov"_a = false,
           "gradient_scale"_a = 1.0, "update"_a = "stochastic", "seed"_a = 0,
           "`algorithm` is 'adamw', 'adam' or 'sgd'. `update` is how a 16-bit weight is rounded:\n"
           "'stochastic', 'nearest', 'kahan' or 'master'.");
  module.def("optimizer_step", OptimizerStep, "rule"_a, "weights"_a, "gradients"_a,
             SOFTHALF_OPTIONAL("moment1"), SOFTHALF_OPTIONAL("moment2"), SOFTHALF_OPTIONAL("extra"),
             nb::kw_only(), "step"_a, "tensor"_a = 0, "first_index"_a = 0,
             "One step in place, counting from 1. Give each tensor its own number.\n\n"
             "`extra` is the Kahan buffer or the master copy of 16-bit weights.");
}

void BindScans(nb::module_& module) {
  using Range = softhalf_fp16_range;
  nb::class_<Range> range(module, "Fp16Range",
                          "What fp16 would do to values. Each is in one count.");
  BindPickling(range, Range{}, &Range::zero, &Range::vanishing, &Range::subnormal, &Range::normal,
               &Range::overflowing, &Range::non_finite, &Range::largest);
  range.def_ro("zero", &Range::zero)
      .def_ro("vanishing", &Range::vanishing)
      .def_ro("subnormal", &Range::subnormal)
      .def_ro("normal", &Range::normal)
      .def_ro("overflowing", &Range::overflowing)
      .def_ro("non_finite", &Range::non_finite)
      .def_ro("largest", &Range::largest, "The largest finite magnitude.");
  module.def("fp16_range", Scan<Range, softhalf_scan_fp16_range>, "x"_a,
             "What rounding to fp16 would do to x.");
  module.def("count_non_finite", Scan<uint64_t, softhalf_count_non_finite>, "x"_a,
             "How many values are Inf or NaN.");
  module.def("sum_squares", Scan<double, softhalf_sum_squares>, "x"_a,
             "The sum of the squares, which is finite if and only if all values are.");
}

void BindLossScale(nb::module_& module) {
  using Scaler = softhalf_loss_scaler;
  nb::class_<Scaler> scaler(module, "LossScale", "A dynamic loss scale, and its settings.");
  BindPickling(scaler, softhalf_loss_scaler_defaults(), &Scaler::scale, &Scaler::min_scale,
               &Scaler::max_scale, &Scaler::growth_factor, &Scaler::backoff_factor,
               &Scaler::growth_interval, &Scaler::finite_steps);
  scaler.def("__init__", [](Scaler* self) { *self = softhalf_loss_scaler_defaults(); })
      .def_rw("scale", &Scaler::scale)
      .def_rw("min_scale", &Scaler::min_scale)
      .def_rw("max_scale", &Scaler::max_scale)
      .def_rw("growth_factor", &Scaler::growth_factor)
      .def_rw("backoff_factor", &Scaler::backoff_factor)
      .def_rw("growth_interval", &Scaler::growth_interval)
      .def_rw("finite_steps", &Scaler::finite_steps)
      .def(
          "update",
          [](Scaler& self, double sum_squares) {
            softhalf_scaler_verdict verdict = SOFTHALF_SCALER_STEP;
            Check(softhalf_loss_scaler_update(&self, sum_squares, &verdict));
            if (verdict == SOFTHALF_SCALER_AT_FLOOR) return "at_floor";
            return verdict == SOFTHALF_SCALER_SKIP ? "skip" : "step";
          },
          "sum_squares"_a,
          "Adapts the scale to one step's gradients, and says 'step', 'skip' or 'at_floor'.");
  module.def(
      "gradient_scale",
      [](double sum_squares, double loss_scale, std::optional<double> max_norm) {
        double scale = 0;
        Check(softhalf_gradient_scale(sum_squares, loss_scale,
                                      max_norm.value_or(std::numeric_limits<double>::infinity()),
                                      &scale));
        return scale;
      },
      "sum_squares"_a, "loss_scale"_a = 1.0, SOFTHALF_OPTIONAL("max_norm"),
      "The factor that undoes the loss scale and clips the gradients' norm.");
}

}  // namespace

void BindTraining(nb::module_& module) {
  BindOptimizer(module);
  BindScans(module);
  BindLossScale(module);
}

}  // namespace softhalf::python
