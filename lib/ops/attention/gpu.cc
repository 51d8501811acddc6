// Attention on a GPU.
#include "gpu/run.h"
#include "ops/attention/device_job.h"
#include "ops/attention/op.h"
#include "spec/attention.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// Gives the tensor its strides, but for that of the heads, which goes into the job.
Tensor WithHeads(gpu_attention_job& job, int which, Tensor tensor, const softhalf_heads& heads) {
  const auto stride = [](size_t size, size_t given) { return size == 1 ? 0 : Narrow(given); };
  tensor.layout.batch_stride = stride(heads.sequences, heads.sequence_stride);
  tensor.layout.row_stride = stride(heads.rows, heads.row_stride);
  tensor.layout.col_stride = 1;
  job.head_strides[which] = stride(heads.heads, heads.head_stride);
  return tensor;
}

// What the weights must leave, so that their products with these types are exact.
float RoomFor(softhalf_dtype a, softhalf_dtype b = SOFTHALF_FP32) {
  if (a == SOFTHALF_FP16 || b == SOFTHALF_FP16) return SPEC_ROOM_FOR_FP16;
  return a == SOFTHALF_BF16 || b == SOFTHALF_BF16 ? SPEC_ROOM_FOR_BF16 : SPEC_NO_ROOM;
}

// All that both passes share. It gives the inputs their strides.
template <class Args, class Tensors>
gpu_attention_job JobOf(Plan& plan, const Args& args, Tensors& t) {
  const size_t queries = args.q.sequences > 0 ? args.q.rows : 0, keys = args.k.rows;
  if (std::max({queries, keys, args.q.heads}) > kMostElements / 2) plan.Refuse(kTooManyElements);
  gpu_attention_job job = {};
  job.seed = args.counter.seed;
  job.step = args.counter.step;
  job.stream = args.counter.stream;
  job.first_index = args.counter.first_index;
  job.heads = Narrow(args.q.heads);
  job.heads_per_key = Narrow(args.q.heads / args.k.heads);
  job.queries = Narrow(queries);
  job.keys = Narrow(keys);
  // Without sequences there is nothing to read, though dbias may still have to be cleared.
  job.width = args.q.sequences > 0 ? Narrow(args.q.cols) : 0;
  job.value_width = args.q.sequences > 0 ? Narrow(args.v.cols) : 0;
  job.diagonal = static_cast<int>((args.flags & SOFTHALF_CAUSAL) != 0            ? keys - queries
                                  : (args.flags & SOFTHALF_CAUSAL_TOP_LEFT) != 0 ? 0
                                                                                 : keys);
  job.scale = spec_attention_scale(args.scale, job.width);
  job.soft_cap = args.soft_cap;
  job.inverse_cap = args.soft_cap != 0 ? 1 / args.soft_cap : 0;
  job.dropout = args.dropout;
  job.keep_factor = spec_keep_factor(args.dropout);
  job.flags = args.flags;
  t.q = WithHeads(job, GPU_Q, t.q, args.q);
  t.k = WithHeads(job, GPU_K, t.k, args.k);
  t.v = WithHeads(job, GPU_V, t.v, args.v);
  t.bias = WithHeads(job, GPU_BIAS, t.bias, args.bias);
  t.mask = WithHeads(job, GPU_MASK, t.mask, args.mask);
  return job;
}

Group GroupOf(const gpu_tiling& tiling) {
  const uint32_t panels =
      tiling.depth * (GPU_SIDE_PITCH(tiling.down) + GPU_SIDE_PITCH(tiling.across));
  return {tiling.down * tiling.across, sizeof(float) * (GPU_SCORE_FLOATS(tiling) + panels)};
}

// The items that cover this many rows, up to `most`.
uint32_t ItemsFor(uint32_t rows, uint32_t most) {
  return std::min(1U << BitsFor(DivideUp(rows, 4)), most);
}

// Halves the longer side, or both of a square, until the tile fits.
gpu_tiling Fitted(Plan& plan, Kernel kernel, uint32_t down, uint32_t across) {
  gpu_tiling tiling = {down, across, 2 * GPU_OCTET};
  while (tiling.across > 1 && !plan.Fits(kernel, GroupOf(tiling))) {
    tiling.across /= 2;
    tiling.down = std::min(tiling.down, tiling.across);
  }
  if (tiling.across == 1) tiling.depth = GPU_OCTET;
  return tiling;
}

// Of an item, for `others` keys or queries.
uint64_t CostOf(const gpu_attention_job& job, uint64_t others) {
  return DivideUp(others + 1, uint64_t{4} * job.tiling.across) * 16 *
         (4 * (uint64_t{job.width} + job.value_width) + kHeavyCost);
}

uint64_t BlocksOf(const softhalf_heads& heads, uint32_t rows, uint32_t cols) {
  return uint64_t{heads.sequences} * heads.heads * DivideUp(heads.rows, rows) *
         DivideUp(heads.cols, cols);
}

void PlanForward(Plan& plan, const softhalf_attention_args& args, Tensors<op::Attention> t) {
  if (!t.y.is_used()) return;
  gpu_attention_job job = JobOf(plan, args, t);
  const Tensor y = WithHeads(job, GPU_RESULT, t.y, args.y);
  job.room = RoomFor(args.v.dtype);
  // With few queries, as in decoding, the tile grows along the keys.
  const uint32_t down = ItemsFor(job.queries, 16);
  const uint32_t across =
      ItemsFor(std::max(job.keys, job.value_width / 2), std::min(kLargeGroup / down, 64U));
  job.tiling = Fitted(plan, Kernel::attention, down, std::max(down, across));
  plan.Add(Kernel::attention, {t.q, t.k, t.v, t.bias, t.mask, y, t.statistics}, job,
           {GroupOf(job.tiling), BlocksOf(args.y, 4 * job.tiling.down, GPU_RESULT_COLS(job.tiling)),
            CostOf(job, job.keys)});
}

// Returns the words of gpu_attention_queries.
Tensor AddQueries(Plan& plan, gpu_attention_job job, const softhalf_attention_backward_args& args,
                  const Tensors<op::AttentionBackward>& t) {
  if (!t.y.is_used()) return kAbsent;
  const Tensor queries = plan.Scratch(SOFTHALF_FP32, 4 * BlocksOf(args.y, 1, job.value_width));
  const Tensor y = WithHeads(job, GPU_RESULT, t.y, args.y);
  job.tiling.depth = 2 * GPU_OCTET;
  const Group group = plan.Largest(Kernel::attention_queries, 64, [&](uint32_t items) {
    return Group{items, sizeof(float) * 2 * job.tiling.depth * (items + 4)};
  });
  plan.Add(Kernel::attention_queries, {y, t.dy, t.statistics, queries}, job,
           {group, BlocksOf(args.y, group.items, job.value_width), job.value_width * kLightCost});
  return queries;
}

void PlanBackward(Plan& plan, const softhalf_attention_backward_args& args,
                  Tensors<op::AttentionBackward> t) {
  gpu_attention_job job = JobOf(plan, args, t);
  t.dy = WithHeads(job, GPU_DY, t.dy, args.dy);
  const Tensor queries = AddQueries(plan, job, args, t);
  job.shared_sequences = args.dbias.sequences == 1 ? Narrow(args.q.sequences) : 1;
  job.shared_heads = args.dbias.heads == 1 ? job.heads : 1;
  job.bias_rows = Narrow(args.dbias.rows);
  job.shares_rows = args.dbias.rows == 1;
  const uint32_t side =
      ItemsFor(std::max({job.queries, job.keys, job.width / 2, job.value_width / 2}), 16);
  const auto add = [&](uint32_t goal, const Tensor& result, const softhalf_heads& heads,
                       uint64_t others) {
    if (!result.is_used()) return;
    const Kernel kernel = goal == GPU_DBIAS ? Kernel::attention_dbias : Kernel::attention_backward;
    job.goal = goal;
    job.room = goal == GPU_DV ? RoomFor(args.dy.dtype) : RoomFor(args.q.dtype, args.k.dtype);
    job.tiling = Fitted(plan, kernel, side, side);
    const Tensor strided = WithHeads(job, GPU_RESULT, result, heads);
    const uint32_t rows = 4 * job.tiling.down;
    plan.Add(kernel, {t.q, t.k, t.v, t.bias, t.mask, queries, t.dy, strided}, job,
             {GroupOf(job.tiling),
              BlocksOf(heads, rows, goal == GPU_DBIAS ? rows : GPU_RESULT_COLS(job.tiling)),
              CostOf(job, others)});
  };
  add(GPU_DQ, t.dq, args.dq, job.keys);
  add(GPU_DK, t.dk, args.dk, uint64_t{job.heads_per_key} * job.queries);
  add(GPU_DV, t.dv, args.dv, uint64_t{job.heads_per_key} * job.queries);
  add(GPU_DBIAS, t.dbias, args.dbias,
      uint64_t{job.shared_sequences} * job.shared_heads *
          (job.shares_rows != 0 ? job.queries : 4 * side));
}

}  // namespace

softhalf_status softhalf_gpu_attention(softhalf_gpu* gpu, const softhalf_attention_args* args,
                                       softhalf_gpu_buffer q, softhalf_gpu_buffer k,
                                       softhalf_gpu_buffer v, softhalf_gpu_buffer bias,
                                       softhalf_gpu_buffer mask, softhalf_gpu_buffer y,
                                       softhalf_gpu_buffer statistics) {
  return Run<op::Attention>(gpu, args, {q, k, v, bias, mask, y, statistics}, PlanForward);
}

softhalf_status softhalf_gpu_attention_backward(
    softhalf_gpu* gpu, const softhalf_attention_backward_args* args, softhalf_gpu_buffer q,
    softhalf_gpu_buffer k, softhalf_gpu_buffer v, softhalf_gpu_buffer bias,
    softhalf_gpu_buffer mask, softhalf_gpu_buffer y, softhalf_gpu_buffer statistics,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer dq, softhalf_gpu_buffer dk, softhalf_gpu_buffer dv,
    softhalf_gpu_buffer dbias) {
  return Run<op::AttentionBackward>(
      gpu, args, {q, k, v, bias, mask, y, statistics, dy, dq, dk, dv, dbias}, PlanBackward);
}
