// Rotary embeddings on a GPU.
#include "gpu/run.h"
#include "ops/rotary/device.h"
#include "ops/rotary/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanRotary(Plan& plan, const softhalf_rotary_args& args, const Tensors<op::Rotary>& t,
                bool is_backward) {
  const gpu_shape shape = ShapeOf(args.x, args.flags);
  const bool checks = t.positions.is_used(), pairs_halves = args.pairing == SOFTHALF_PAIR_HALVES;
  if (checks)
    AddIndexCheck(plan, IndicesBelow(args.table.rows - args.first_position), t.positions,
                  shape.all_rows);
  if (!t.y.is_used()) return;
  const size_t pairs = args.table.cols / 2, heads = args.x.cols / args.head_width;
  const uint64_t pair_items = DivideUp(pairs_halves ? pairs : 2 * pairs, GPU_OCTET);
  const uint64_t head_items = pair_items + DivideUp(args.head_width - 2 * pairs, GPU_OCTET);
  const gpu_rotary_job job = {shape,
                              DivisorOf(head_items),
                              DivisorOf(heads),
                              Narrow(pair_items),
                              Narrow(pairs),
                              Narrow(args.head_width),
                              Narrow(args.first_position),
                              pairs_halves,
                              is_backward};
  plan.Add(Kernel::rotary, {t.x, t.table, t.positions, t.y, checks ? plan.state() : kAbsent}, job,
           EachItem(shape.all_rows * head_items * heads, 2 * kLightCost * GPU_OCTET));
}

}  // namespace

softhalf_status softhalf_gpu_rotary(softhalf_gpu* gpu, const softhalf_rotary_args* args,
                                    softhalf_gpu_buffer x, softhalf_gpu_buffer table,
                                    softhalf_gpu_buffer positions, softhalf_gpu_buffer y) {
  return Run<op::Rotary>(gpu, args, {x, table, positions, y}, PlanRotary, false);
}

softhalf_status softhalf_gpu_rotary_backward(softhalf_gpu* gpu, const softhalf_rotary_args* args,
                                             softhalf_gpu_buffer dy, softhalf_gpu_buffer table,
                                             softhalf_gpu_buffer positions,
                                             softhalf_gpu_buffer dx) {
  return Run<op::Rotary>(gpu, args, {dy, table, positions, dx}, PlanRotary, true);
}
