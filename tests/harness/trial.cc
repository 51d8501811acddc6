// How a Trial makes its call, and judges it.
#include "harness/trial.h"

#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>

#include "harness/memory.h"
#include "operations.h"
#include "support/hostile_fp_mode.h"

namespace calls {
namespace {

test::FpSettings AnyMode(const Settings& settings, Choices& choices) {
  if (!settings.hostile) return {FE_TONEAREST, false, 0};
  return {choices.Pick({FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}), choices.OneIn(2),
          choices.OneIn(3) ? 0 : FE_ALL_EXCEPT};
}

void Print(const Operand& operand) {
  std::fprintf(stderr, "%s at %p: dtype %d, size x stride", operand.name,
               static_cast<void*>(operand.actual), static_cast<int>(operand.elements.dtype));
  for (const Elements::Axis& axis : operand.elements.axes) {
    if (axis.size != 1) std::fprintf(stderr, " %zux%zu", axis.size, axis.stride);
  }
  std::fprintf(stderr, "\n");
}

}  // namespace

// Lends the call its threads and workspace, and plays the caller's part around it.
class Trial::Lender {
 public:
  Lender(Trial& trial, Memory& memory)
      : trial_(trial),
        choices_(trial.choices),
        mode_(AnyMode(trial.settings, choices_)),
        task_mode_(AnyMode(trial.settings, choices_)) {
    softhalf_pool_attach(trial.settings.pool, &pool_);
    context_.threads = trial.settings.pool != nullptr
                           ? pool_.threads
                           : choices_.Pick<size_t>({2, 3, 4, 7, 64, SIZE_MAX});
    if (trial.settings.large || !trial.OneIn(3)) context_.parallel_for = RunTasks;
    context_.pool = this;
    const softhalf_workspace_size wanted = Query();
    absent_ =
        !trial.settings.large && !trial.settings.mistake && wanted.least == 0 && trial.OneIn(6);
    LendWorkspace(wanted, memory);
    if ((trial.damage_ & kContext) != 0) Spoil(wanted);
    if (trial.settings.mistake && trial.refusal_ == SOFTHALF_OK) trial.MistakeArguments(context_);
  }

  softhalf_status Make(const Call& call) {
    const softhalf_status status = AsCaller([&] { return call(absent_ ? nullptr : &context_); });
    if (status.code == SOFTHALF_OK && query_was_refused_) trial_.Fail("only its query was refused");
    return status;
  }

 private:
  softhalf_status AsCaller(const std::function<softhalf_status()>& call) {
    const test::HostileFpMode mode(mode_);
    errno = EDOM;
    const softhalf_status status = call();
    if (errno != EDOM && trial_.settings.gpu == nullptr) trial_.Fail("it set errno");
    if (!mode.IsIntact()) trial_.Fail("it changed the floating-point mode");
    if (status.message == nullptr ||
        (status.code != SOFTHALF_OK && strstr(status.message, ": ") == nullptr)) {
      trial_.Fail("its status names no argument");
    }
    return status;
  }

  softhalf_workspace_size Query() {
    if (!trial_.query) return {0, 0};
    softhalf_workspace_size size = {SIZE_MAX, SIZE_MAX};
    query_was_refused_ =
        AsCaller([&] { return trial_.query(context_.threads, &size); }).code != SOFTHALF_OK;
    if (query_was_refused_) {
      if (size.least != SIZE_MAX || size.best != SIZE_MAX)
        trial_.Fail("a refused query wrote a size");
      return {0, 0};
    }
    if (size.least > size.best ||
        (size.best > 0 && !trial_.may_want_more &&
         (size.best - 1) / SOFTHALF_MAX_WORKSPACE_PER_THREAD >= context_.threads)) {
      trial_.Fail("its workspace sizes are out of range");
    }
    return size;
  }

  void LendWorkspace(softhalf_workspace_size wanted, Memory& memory) {
    const size_t best = wanted.best % (size_t{1} << 23);
    size_t bytes = choices_.Pick({best, best, best, best - best / 64, choices_.Below(best + 1),
                                  size_t{0}, choices_.Below(60000)});
    if (bytes < wanted.least) bytes = wanted.least;
    const size_t lead = choices_.Pick<size_t>({0, 1, 4, 15});
    if (bytes > 0) context_.workspace = memory.Guarded(lead + bytes, 1, choices_) + lead;
    context_.workspace_bytes = bytes;
  }

  void Spoil(softhalf_workspace_size wanted) {
    const Operand& last = trial_.operands_[trial_.operand_count_ - 1];
    switch (choices_.Below(5)) {
      case 0:
        context_.struct_size = choices_.Pick<size_t>({0, sizeof context_ - 1, sizeof context_ + 8});
        break;
      case 1:
        context_.threads = 0;
        break;
      case 2:
        context_.workspace = nullptr;
        break;
      case 3:
        if (wanted.least > 0) context_.workspace_bytes = wanted.least - 1;
        break;
      default:
        if (!last.is_output || last.actual.bytes == nullptr) break;
        context_.workspace = last.actual;
        context_.workspace_bytes = last.elements.Bytes();
    }
  }

  // On the pool, or backwards on this thread and each in a mode of its own.
  static void RunTasks(void* lender, size_t count, softhalf_task task, void* job) {
    Lender& self = *static_cast<Lender*>(lender);
    if (count > self.context_.threads) self.trial_.Fail("it made more tasks than threads");
    self.trial_.outcome.shared |= count > 1;
    if (self.pool_.pool != nullptr)
      return self.pool_.parallel_for(self.pool_.pool, count, task, job);
    while (count > 0) {
      const test::HostileFpMode mode(self.task_mode_);
      task(job, --count);
      if (!mode.IsIntact()) self.trial_.Fail("a task changed the floating-point mode");
    }
  }

  Trial& trial_;
  Choices& choices_;
  const test::FpSettings mode_, task_mode_;
  softhalf_context context_ = softhalf_context_defaults(), pool_ = context_;
  bool absent_ = false, query_was_refused_ = false;
};

void Trial::Run(const Call& call, const std::function<void()>& reference) {
  for (bool more = (damage_ & kPlace) != 0; more; more = OneIn(4)) SpoilPlace();
  if (settings.mistake && !OneIn(3)) MisplaceOperand();
  Memory memory(operands_, operand_count_, style_, !flushes_, choices);
  if ((damage_ & kIndex) != 0) SpoilIndex();
  const bool is_prepared = !prepare || prepare();
  memory.Remember();
  bool has_reference = false;
  const auto is_comparable = [&] {
    if (!is_prepared || has_reference) return outcome.compared;
    has_reference = true;
    // Where the reference leaves the range of fp32, a flushing GPU may differ.
    feclearexcept(FE_ALL_EXCEPT);
    reference();
    outcome.compared = !flushes_ || fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) == 0;
    return outcome.compared;
  };
  if (settings.levels.empty()) CallAndJudge(memory, call, is_comparable);
  for (size_t i = 0; i < settings.levels.size() && outcome.fault == nullptr; ++i) {
    softhalf_cap_level(settings.levels[i]);
    CallAndJudge(memory, call, is_comparable);
  }
}

void Trial::CallAndJudge(Memory& memory, const Call& call,
                         const std::function<bool()>& is_comparable) {
  Lender lender(*this, memory);
#if SOFTHALF_CHECK_DEVICES
  std::optional<check::Mirror> mirror;
  if (settings.gpu != nullptr) {
    mirror.emplace(settings.gpu);
    for (const Memory::Watched& range : memory.watched()) mirror->Hold(range.start, range.bytes);
  }
#endif

  outcome.status = lender.Make(call);
  const softhalf_code code = outcome.status.code;
  bool is_too_large = false, has_results = false;
  for (const Operand& operand : operands_) {
    is_too_large |= operand.IsTooLarge();
    has_results |=
        operand.is_output && operand.actual.bytes != nullptr && operand.elements.Bytes() > 0;
  }
  const bool skipped = may_skip && refusal_ == SOFTHALF_OK && code == SOFTHALF_NON_FINITE;
  if (!settings.spoil && !skipped && code != (is_too_large ? SOFTHALF_TOO_LARGE : refusal_)) {
    Fail("it gave the wrong status");
  }
  if (blamed_ != nullptr &&
      std::string(outcome.status.message).rfind(blamed_ + std::string(": "), 0) != 0)
    Fail("its status blames the wrong argument");
  if (code == SOFTHALF_OK && has_results && is_comparable() && !memory.OutputsAreAsExpected())
    Fail("it differs from the reference");
  if (code == SOFTHALF_OK) memory.UndoOutputs();
  if (!memory.IsUntouched()) {
    Fail(code == SOFTHALF_OK ? "it wrote outside its outputs" : "it was refused, but wrote");
  }
}

void Trial::Fail(const char* fault) {
  if (outcome.fault != nullptr) return;
  outcome.fault = fault;
  for (size_t i = 0; i < operand_count_; ++i) Print(operands_[i]);
}

std::vector<Operation>& Operations() {
  static std::vector<Operation> operations;
  return operations;
}

Outcome Try(const Operation& operation, const Settings& settings, Choices& choices) {
  Trial trial(settings, choices);
  operation.call(trial);
  const Outcome& outcome = trial.outcome;
  if (outcome.fault != nullptr) {
    std::fprintf(stderr, "%s at %s: %s (%s)\n", operation.name, softhalf_level(), outcome.fault,
                 outcome.status.message);
  }
  return outcome;
}

}  // namespace calls
