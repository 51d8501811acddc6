// The forward pass of attention: picks a path.
#include "ops/attention_chains.h"
#include "ops/attention_forward.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// A band costs the same however few of its lanes are queries.
bool FillsBands(const attention::Problem& problem) {
  return !SOFTHALF_COMPACT && problem.q.rows > Max(attention::kBand / 4, 1);
}

}  // namespace

void Attention(const softhalf_context& context, const softhalf_attention_args& args,
               const AttentionInputs& inputs, void* y, float* statistics) {
  const attention::Problem problem(args, inputs);
  RunWithScratch(context, problem, LeastDirectFloats(problem),
                 [&](size_t tasks, size_t index, Scratch scratch) {
                   const attention::ForwardTask task = {problem, y,     statistics,
                                                        tasks,   index, scratch};
                   if (!FillsBands(problem) || !AttendBlocked(task)) AttendDirect(task);
                 });
}

softhalf_workspace_size AttentionWorkspace(const softhalf_attention_args& args, size_t threads) {
  const attention::Problem problem(args, {});
  const size_t tasks = problem.Tasks(threads);
  const size_t least = LeastDirectFloats(problem);
  const size_t best = FillsBands(problem) ? BlockedScratchFloats(problem, tasks)
                                          : DirectScratchFloats(problem, tasks);
  return {WorkspaceBytes(1, least), WorkspaceBytes(tasks, Max(least, best))};
}

}  // namespace softhalf::SOFTHALF_LEVEL
