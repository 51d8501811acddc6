// The forward pass of attention: picks a path.
#include "ops/attention/forward.h"
#include "ops/attention/matmul.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// A panel costs the same however few of its lanes are queries.
bool FillsPanels(const attention::Problem& problem) {
  return !SOFTHALF_COMPACT && problem.q.rows > Max(attention::kPanelWidth / 4, 1);
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_attention_args& args,
             const op::Attention& call) {
  const attention::Problem problem(args, call);
  RunWithScratch(context, problem, LeastDecodeFloats(problem),
                 [&](size_t tasks, size_t index, Scratch scratch) {
                   const attention::ForwardTask task = {problem, call.y, call.statistics,
                                                        tasks,   index,  scratch};
                   if (!FillsPanels(problem) || !Prefill(task)) Decode(task);
                 });
}

template <>
softhalf_workspace_size Workspace<op::Attention>(const softhalf_attention_args& args,
                                                 size_t threads) {
  const attention::Problem problem(args, op::Attention{});
  const size_t tasks = problem.Tasks(threads);
  const size_t least = LeastDecodeFloats(problem);
  const size_t best = FillsPanels(problem) ? PrefillScratchFloats(problem, tasks)
                                           : DecodeScratchFloats(problem, tasks);
  return {WorkspaceBytes(1, least), WorkspaceBytes(tasks, Max(least, best))};
}

}  // namespace softhalf::SOFTHALF_LEVEL
