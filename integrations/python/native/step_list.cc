// The steps of all of an optimizer's CPU weights, checked together and then run in one call.
#include <limits>

#include "bindings.h"
#include "sweep.h"

namespace softhalf::python {
namespace {

class StepList {
 public:
  explicit StepList(size_t capacity) { steps_.reserve(capacity); }

  void Add(const softhalf_optimizer_args& rule, bool has_float_moments, uint64_t number,
           const Shard& shard, nb::handle weight, nb::handle gradient, nb::handle counter,
           nb::handle compensation, nb::handle master, nb::handle moment1, nb::handle moment2) {
    Step step = {{}, rule, nb::borrow(counter)};
    softhalf_optimizer_args& args = step.args;
    args.weight_dtype = step.sweep.Add("weight", weight, Sweep::kUpdate);
    args.gradient_dtype = step.sweep.Add("gradient", gradient, Sweep::kRead);
    const bool is_float = args.weight_dtype == SOFTHALF_FP32;
    if (is_float) args.update = SOFTHALF_UPDATE_STOCHASTIC;
    args.moment_dtype = is_float || has_float_moments ? SOFTHALF_FP32 : SOFTHALF_BF16;

    const auto add = [&](const char* name, nb::handle buffer, bool is_used, softhalf_dtype dtype) {
      Require(step.sweep.Add(name, buffer, Sweep::kUpdate) == (is_used ? dtype : SOFTHALF_NONE),
              name, "is not what the rule calls for");
    };
    const bool is_adam = args.algorithm != SOFTHALF_SGD;
    add("moment1", moment1, is_adam || args.momentum != 0, args.moment_dtype);
    add("moment2", moment2, is_adam, args.moment_dtype);
    if (args.update == SOFTHALF_UPDATE_MASTER) {
      add("master", master, true, SOFTHALF_FP32);
      Require(compensation.is_none(), "compensation", "is not what the rule calls for");
    } else {
      add("compensation", compensation, args.update == SOFTHALF_UPDATE_KAHAN, SOFTHALF_BF16);
      Require(master.is_none(), "master", "is not what the rule calls for");
    }
    step.sweep.Plan(is_float ? Sweep::kAnyOrder : Sweep::kIndexed, shard);

    step.count = CountIn(counter);
    args.step = *step.count + 1;
    args.tensor = number;
    steps_.push_back(std::move(step));
    weights_.append(weight);
    if (!master.is_none()) extras_.append(nb::make_tuple(weight, master));
    if (!compensation.is_none()) extras_.append(nb::make_tuple(weight, compensation));
  }

  // The loop over a group, which in Python would take longer than the steps of small weights.
  std::vector<size_t> AddReady(const softhalf_optimizer_args& rule, bool has_float_moments,
                               uint64_t first_number, const std::vector<nb::handle>& weights,
                               nb::handle states, const std::vector<nb::str>& keys) {
    const nb::module_ torch = nb::module_::import_("torch");
    const nb::object tensor = torch.attr("Tensor"), parameter = torch.attr("nn").attr("Parameter");
    const nb::object state_of = states.attr("get");
    const auto grad = nb::steal(PyUnicode_InternFromString("grad"));
    const auto add = [&](size_t place, nb::handle gradient) {
      const nb::handle weight = weights[place];
      if (!weight.type().is(parameter) && !weight.type().is(tensor)) return false;
      const nb::object state = state_of(weight);
      if (!PyDict_CheckExact(state.ptr())) return false;
      const auto entry = [&](size_t key) -> nb::handle {
        PyObject* value =
            key < keys.size() ? PyDict_GetItem(state.ptr(), keys[key].ptr()) : nullptr;
        return value != nullptr ? value : Py_None;
      };
      try {
        Add(rule, has_float_moments, first_number + place, std::nullopt, weight, gradient, entry(0),
            entry(1), entry(2), entry(3), entry(4));
      } catch (const Error&) {
        return false;
      }
      return true;
    };
    std::vector<size_t> others;
    for (size_t place = 0; place < weights.size(); ++place) {
      const nb::object gradient = weights[place].attr(grad);
      if (!gradient.is_none() && !add(place, gradient)) others.push_back(place);
    }
    return others;
  }

  const nb::list& weights() const { return weights_; }
  const nb::list& extras() const { return extras_; }

  void Run() {
    RunEach(steps_, [](const softhalf_context& context, Step& step) {
      // A weight that is listed twice moves twice. PyTorch's Adam counts that as two steps, while
      // its SGD starts the momentum on both moves of the first step.
      if (step.args.algorithm != SOFTHALF_SGD) step.args.step = *step.count + 1;
      step.sweep.Run(context, [&](const softhalf_context& threads, const Sweep::Span& span) {
        softhalf_optimizer_args args = step.args;
        args.count = span.count;
        args.first_index = span.index;
        const auto [weights, gradients, moment1, moment2, extra] = span.data;
        return softhalf_optimizer_step(&threads, &args, weights, gradients, moment1, moment2,
                                       extra);
      });
      *step.count = static_cast<int64_t>(step.args.step);
    });
  }

 private:
  struct Step {
    Sweep sweep;
    softhalf_optimizer_args args;
    nb::object counter;  // which holds `count`
    int64_t* count = nullptr;
  };

  static int64_t* CountIn(nb::handle counter) {
    constexpr const char* kRule = "must be an int64 scalar on the CPU, and not negative";
    const Library* const library = AsTorch(counter);
    Require(library != nullptr, "step", kRule);
    const View view = library->Describe("step", counter);
    auto* const count = static_cast<int64_t*>(view.data);
    Require(view.dtype == SOFTHALF_INT64 && view.shape.empty() && view.device == kHost &&
                view.addressable && view.aligned && count != nullptr && *count >= 0,
            "step", kRule);
    Require(*count < std::numeric_limits<int64_t>::max(), "step", "is too large");
    return count;
  }

  std::vector<Step> steps_;
  nb::list weights_, extras_;
};

}  // namespace

void BindStepList(nb::module_& module) {
  nb::class_<StepList>(module, "_StepList", "Steps that are all checked before any of them runs.")
      .def(nb::init<size_t>(), "capacity"_a)
      .def("add", &StepList::Add, "rule"_a, "has_float_moments"_a, "number"_a, "shard"_a.none(),
           "weight"_a, "gradient"_a, SOFTHALF_OPTIONAL("step"), SOFTHALF_OPTIONAL("compensation"),
           SOFTHALF_OPTIONAL("master"), SOFTHALF_OPTIONAL("moment1"), SOFTHALF_OPTIONAL("moment2"),
           "Refuses a state that is not just what the rule calls for. `step` counts steps done.")
      .def(
          "add_ready", &StepList::AddReady, "rule"_a, "has_float_moments"_a, "first_number"_a,
          "weights"_a, "states"_a, "keys"_a,
          "Adds each plain tensor that `add` takes with its gradient and those keys of its state.\n"
          "Returns the places of the other weights that have a gradient.")
      .def_prop_ro("weights", &StepList::weights, nb::sig("def weights(self) -> list[Tensor]"))
      .def_prop_ro("extras", &StepList::extras,
                   nb::sig("def extras(self) -> list[tuple[Tensor, Tensor]]"),
                   "Each weight that has a master copy or a Kahan buffer, with it.")
      .def("run", &StepList::Run, "Takes the steps in order, and counts them.");
}

}  // namespace softhalf::python
