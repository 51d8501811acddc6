// The passes of a reduction over its lines, which channel norms share. A team folds each block of a
// line in the order of spec/sums.h. An item then takes all blocks of a set of lines, and leaves
// what the next pass needs.
#ifndef SOFTHALF_OPS_REDUCTION_DEVICE_FOLD_H_
#define SOFTHALF_OPS_REDUCTION_DEVICE_FOLD_H_

#include "gpu/device/walk.h"
#include "ops/reduction/device_blocks.h"

// What a pass folds. A set's measures are two floats: its centre, and a scale.
enum {
  GPU_FOLD_VALUES,
  GPU_FOLD_DISTANCES,      // from the set's first element
  GPU_FOLD_SQUARES,        // of the scaled distances from the centre
  GPU_FOLD_SQUARES_AGAIN,  // the same, for just those sets whose scale is not 1
  GPU_FOLD_EXPONENTIALS,   // of the distances from the centre
  GPU_FOLD_PRODUCTS,       // of dy and the scaled distances
  GPU_FOLD_LARGEST,
  GPU_FOLD_LEAST
};

// The walks are through x, and then dy or y.
typedef struct {
  gpu_pair_walk lines, terms;
  gpu_fold_shape shape;
  gpu_teams teams;
  spec_u32 pass;
  spec_u32 zeros_are_equal;  // for an extreme
  spec_u32 is_centred;       // whether squares are those of distances from the mean
  spec_u32 is_mean;  // whether the range of the squares is judged by their mean plus epsilon
  float epsilon;
} gpu_fold_job;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"
#include "spec/functions.h"

// Terms `first` to `first + 7` of one of the two tensors, with +0 from `end` on.
SPEC_FUNCTION gpu_octet gpu_gather(gpu_line line, const gpu_pair_walk* walk, spec_u32 which,
                                   spec_u32 first, spec_u32 end) {
  spec_u32 rest = first;
  const spec_u32 count = gpu_min(end - first, GPU_OCTET);
  if (walk->rank == 0 || gpu_take_digit(&rest, walk->sizes[0]) + count <= walk->sizes[0].value) {
    line = gpu_skip(line, gpu_walk_pair_to(walk, first).of[which]);
    line.step = walk->strides[0][which];
    return gpu_load(line, 0, count);
  }
  gpu_octet x = gpu_splat(0.0f);
  GPU_ROLLED
  for (spec_u32 i = 0; i < GPU_OCTET; ++i)
    x = gpu_turn(x, i < count ? gpu_get(line, gpu_walk_pair_to(walk, first + i).of[which]) : 0.0f);
  return x;
}

SPEC_FUNCTION float gpu_first_of_set(const gpu_fold_job* job, gpu_line x, spec_u32 set) {
  if (job->shape.terms == 0) return 0.0f;
  return gpu_get(x, gpu_walk_pair_to(&job->lines, set * job->shape.set_size).of[0]);
}

// What a team folds: the terms from `first` to `end` of a line.
typedef struct {
  gpu_line x, dy;
  spec_u32 first, end;
  float centre, scale;
} gpu_fold;

// The terms at `col`. For an extreme, it updates `best` instead.
SPEC_FUNCTION gpu_octet gpu_fold_terms(const gpu_fold_job* job, gpu_fold fold, spec_u32 col,
                                       spec_u64* best) {
  const spec_u32 first = fold.first + col, pass = job->pass;
  gpu_octet t = gpu_gather(fold.x, &job->terms, 0, first, fold.end);
  if (pass == GPU_FOLD_VALUES) return t;
  if (pass >= GPU_FOLD_LARGEST) {
    GPU_FOR_LANES (i, GPU_OCTET) {
      const spec_u64 rank =
          gpu_rank_of(t.at[i], pass == GPU_FOLD_LEAST, job->zeros_are_equal != 0, first + i);
      if (first + i < fold.end && rank > *best) *best = rank;
    }
    return t;
  }
  GPU_FOR_LANES (i, GPU_OCTET) t.at[i] -= fold.centre;
  if (pass == GPU_FOLD_EXPONENTIALS) {
    GPU_FOR_LANES (i, GPU_OCTET) t.at[i] = spec_exp(t.at[i], 0);
  } else if (pass != GPU_FOLD_DISTANCES) {
    t = gpu_times(t, fold.scale);
    const gpu_octet other =
        pass == GPU_FOLD_PRODUCTS ? gpu_gather(fold.dy, &job->terms, 1, first, fold.end) : t;
    GPU_FOR_LANES (i, GPU_OCTET) t.at[i] *= other.at[i];
  }
  return gpu_select((1u << gpu_min(fold.end - first, GPU_OCTET)) - 1, t, 0.0f);
}

// A team for each block of each line. Without measures, the centre is 0 and the scale 1.
GPU_KERNEL gpu_fold_blocks(GPU_TENSOR(x), GPU_TENSOR(dy), GPU_TENSOR(measures), GPU_TENSOR(blocks),
                           GPU_JOB_WITH_LOCAL(gpu_fold_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const spec_u32 line = team.number % job.shape.lines, block = team.number / job.shape.lines;
  const spec_u32 set = line / job.shape.set_size;
  const gpu_offsets start = gpu_walk_pair_to(&job.lines, line);
  gpu_fold fold = {GPU_AT(x, start.of[0]),
                   GPU_AT(dy, start.of[1]),
                   block * SPEC_REDUCE_BLOCK,
                   0,
                   gpu_get_or(GPU_FLAT(measures), 2 * set, 0.0f),
                   gpu_get_or(GPU_FLAT(measures), 2 * set + 1, 1.0f)};
  if (job.pass == GPU_FOLD_DISTANCES) fold.centre = gpu_first_of_set(&job, GPU_FLAT(x), set);
  const int works =
      block < job.shape.blocks && (job.pass != GPU_FOLD_SQUARES_AGAIN || fold.scale != 1.0f);
  const spec_u32 count = works ? gpu_min(job.shape.terms - fold.first, SPEC_REDUCE_BLOCK) : 0;
  fold.end = fold.first + count;
  spec_u64 best = 0;
  GPU_PARTIAL_SUMS(team, GPU_ROUNDS, gpu_min(job.shape.terms, SPEC_REDUCE_BLOCK), col, count,
                   gpu_fold_terms(&job, fold, col, &best));
  const float sum = gpu_team_sum(team, GPU_PLAIN);
  best = gpu_team_combine(team, GPU_MAXIMUM, best);
  if (works && team.rank == 0)
    GPU_ARRAY(spec_u64, blocks)[team.number] = job.pass >= GPU_FOLD_LARGEST ? best : spec_bits(sum);
}

// An item for each set. After a pass of distances or of the largest it finds the centre, and after
// one of squares the scale.
GPU_KERNEL gpu_measure_sets(GPU_TENSOR(x), GPU_TENSOR(blocks), GPU_TENSOR(measures),
                            GPU_JOB(gpu_fold_job)) {
  const spec_u32 set = gpu_item_of(slice);
  if (set >= job.shape.lines / job.shape.set_size) return;
  GPU_GLOBAL const spec_u64* blocks = GPU_ARRAY(spec_u64, blocks);
  GPU_GLOBAL float* own = GPU_ARRAY(float, measures) + (size_t)set * 2;
  if (job.pass == GPU_FOLD_LARGEST) {
    own[0] = gpu_value_of_rank(gpu_best_of_line(blocks, job.shape, set), 0);
    own[1] = 1.0f;
    return;
  }
  const float sum = gpu_sum_of_set(blocks, job.shape, set);
  const float mean = spec_divide(sum, gpu_set_count(job.shape));
  if (job.pass == GPU_FOLD_DISTANCES) {
    own[0] = gpu_first_of_set(&job, GPU_FLAT(x), set) + mean;
    own[1] = 1.0f;
  } else {
    if (job.is_centred == 0) own[0] = 0.0f;
    own[1] = spec_squares_rescale(job.is_mean != 0 ? mean + job.epsilon : sum);
  }
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_REDUCTION_DEVICE_FOLD_H_
