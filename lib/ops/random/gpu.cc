// Random fills, dropout and sampling on a GPU.
#include "gpu/axes.h"
#include "gpu/run.h"
#include "ops/random/device.h"
#include "ops/random/device_sample.h"
#include "ops/random/op.h"
#include "ops/random/uniform.h"
#include "spec/distributions.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// For each element's second word.
gpu_random SecondOf(gpu_random random) {
  return {spec_second_key(random.key), spec_second_key(random.next_key), random.first_index};
}

void PlanFill(Plan& plan, const softhalf_random_args& args, Tensors<op::Random> t) {
  const bool is_normal = args.distribution == SOFTHALF_NORMAL;
  const gpu_random random = RandomOf(args.counter);
  const gpu_fill_job job = {WalkOctets({{args.y, t.y}}, CountingOf(args.y)),
                            random,
                            SecondOf(random),
                            is_normal,
                            args.a,
                            is_normal ? args.b : args.b - args.a,
                            op::HighestOf(args)};
  plan.Add(Kernel::fill_randomly, {t.y}, job, EachOctet(job.walk, kHeavyCost));
}

void PlanDropout(Plan& plan, const softhalf_dropout_args& args, Tensors<op::Dropout> t) {
  const gpu_dropout_job job = {
      WalkOctets({{args.y, t.y}, {args.x, t.x}}, CountingOf(args.x, args.shared_axes)),
      RandomOf(args.counter), args.probability, spec_keep_factor(args.probability), args.flags};
  plan.Add(Kernel::dropout, {t.y, t.x}, job, EachOctet(job.walk, kLightCost));
}

void PlanSample(Plan& plan, const softhalf_sample_args& args, const Tensors<op::Sample>& t) {
  const size_t last = args.logits.rank - 1, cols = args.logits.sizes[last];
  Axes rows(args.logits, {&args.logits}, ~(1U << last));
  const RowWork each = EachRow(plan, Kernel::sample, rows.count(), cols, 64 * kLightCost);
  const gpu_random random = RandomOf(args.counter);
  const gpu_sample_job job = {rows.Merge().As<gpu_pair_walk>(),
                              random,
                              SecondOf(random),
                              each.teams,
                              Narrow(rows.count()),
                              Narrow(cols),
                              (1U << BitsFor(cols)) / 2,
                              args.temperature != 0,
                              args.top_k < cols ? Narrow(args.top_k) : 0,
                              args.temperature,
                              std::max(args.top_p, 0x1p-24f)};
  plan.Add(Kernel::sample, {t.logits.WithStep(args.logits.strides[last]), t.tokens}, job,
           each.work);
}

}  // namespace

softhalf_status softhalf_gpu_random(softhalf_gpu* gpu, const softhalf_random_args* args,
                                    softhalf_gpu_buffer y) {
  return Run<op::Random>(gpu, args, {y}, PlanFill);
}

softhalf_status softhalf_gpu_dropout(softhalf_gpu* gpu, const softhalf_dropout_args* args,
                                     softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::Dropout>(gpu, args, {x, y}, PlanDropout);
}

softhalf_status softhalf_gpu_sample(softhalf_gpu* gpu, const softhalf_sample_args* args,
                                    softhalf_gpu_buffer logits, softhalf_gpu_buffer tokens) {
  return Run<op::Sample>(gpu, args, {logits, tokens}, PlanSample);
}
