// The steps of every call on the CPU. For a family's api.cc, where the build sets SOFTHALF_FAMILY.
#ifndef SOFTHALF_CORE_RUN_H_
#define SOFTHALF_CORE_RUN_H_

#include "core/call.h"
#include "core/op.h"
#include "simd/compiler.h"

// For each level, the one whose kernels serve this family there: itself, or one that it inherits.
#define SOFTHALF_LEVELS_OF(family) SOFTHALF_PASTE(SOFTHALF_LEVELS_OF_, family)
#define SOFTHALF_PASTE(left, right) left##right
#define SOFTHALF_COMPUTE_OF(level) &level::Compute<Op>,
#define SOFTHALF_WORKSPACE_OF(level) &level::Workspace<Op>,

namespace softhalf {

// Each operation has its own dispatch tables, so that the linker can drop those that are not used.

template <class Op>
static SOFTHALF_INLINE auto ComputeAt(size_t level) {
  static constexpr void (*kTable[])(
      const softhalf_context&, const typename Op::Args&,
      const Op&) = {SOFTHALF_LEVELS_OF(SOFTHALF_FAMILY)(SOFTHALF_COMPUTE_OF)};
  return kTable[SOFTHALF_LEVEL_COUNT == 1 ? 0 : level];
}

template <class Op>
static SOFTHALF_INLINE auto WorkspaceAt(size_t level) {
  static constexpr softhalf_workspace_size (*kTable[])(const typename Op::Args&, size_t) = {
      SOFTHALF_LEVELS_OF(SOFTHALF_FAMILY)(SOFTHALF_WORKSPACE_OF)};
  return kTable[SOFTHALF_LEVEL_COUNT == 1 ? 0 : level];
}

// It is not inlined, so that the operands have left the stack before the kernel starts.
template <class Op>
static SOFTHALF_NOINLINE softhalf_status Validate(const softhalf_context& context,
                                                  const typename Op::Args* args, const Op& op,
                                                  bool& writes_anything) {
  typename Op::Operands operands;
  SOFTHALF_TRY(CheckArgs<Op>(args, operands));
  SOFTHALF_TRY(CheckBuffers(context, operands.all, op.Addresses().all, Op::kCount));
  writes_anything = WritesAnything(operands.all);
  return kOk;
}

// One call: set the floating-point mode, check everything, and then run the level's kernel.
template <class Op>
static SOFTHALF_INLINE softhalf_status Run(const softhalf_context* context,
                                           const typename Op::Args* args, const Op& op) {
  Call call;
  bool writes_anything = true;
  SOFTHALF_TRY(call.Begin(context));
  if (!IsPlain(call.context(), args, op))
    SOFTHALF_TRY(Validate(call.context(), args, op, writes_anything));
  SOFTHALF_TRY(CheckData(call.context(), *args, op));
  if constexpr (op::kNeedsWorkspace<Op>) {
    SOFTHALF_REQUIRE(
        call.context().workspace_bytes >= WorkspaceAt<Op>(call.level())(*args, 1).least,
        SOFTHALF_BAD_VALUE,
        "workspace: is smaller than the least that the workspace query reports");
  }
  if (writes_anything) ComputeAt<Op>(call.level())(call.context(), *args, op);
  return kOk;
}

// A workspace query.
template <class Op>
static softhalf_status Query(const typename Op::Args* args, size_t threads,
                             softhalf_workspace_size* size) {
  Call call;
  typename Op::Operands operands;
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(CheckArgs<Op>(args, operands));
  *size = {0, 0};
  if (op::kNeedsWorkspace<Op> || WritesAnything(operands.all))
    *size = WorkspaceAt<Op>(call.level())(*args, call.context().threads);
  return kOk;
}

}  // namespace softhalf

#endif  // SOFTHALF_CORE_RUN_H_
