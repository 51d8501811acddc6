// The two optional steps on attention's scores: the soft cap, and dropout.
#ifndef SOFTHALF_OPS_ATTENTION_SCORES_H_
#define SOFTHALF_OPS_ATTENTION_SCORES_H_

#include "ops/attention/kernels.h"
#include "ops/attention/problem.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// Replaces each of `rows` x `cols` dots, in whole vectors, by cap * tanh(scale * dot / cap). If
// there are `slopes`, they get the slopes of that tanh, as a dense matrix.
void CapSoftly(const Head& head, Panel dots, size_t rows, size_t cols, float* slopes);

// Sets to +0 those of a query's values, for adjacent keys, that dropout drops.
void DropKeys(const Head& head, size_t query, Range keys, float* values);

// The same for a panel, whose rows are keys and whose lanes are queries from `first_query` on.
void DropRows(const Head& head, size_t first_query, Range keys, Panel values);

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_SCORES_H_
