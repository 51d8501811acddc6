// Embeddings. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

void Embedding(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    constexpr size_t kTokens = 17;
    const Tensor table = trial.Random(Rows(result)),
                 indices = trial.Random(Flat(SOFTHALF_INT32, kTokens), 0, kRows);
    const Tensor y = trial.Zeros(softhalf_matrix(dtype, kTokens, kCols)),
                 dy = trial.Random(y.layout);
    softhalf_embedding_args args = softhalf_embedding_defaults(table.layout, y.layout);
    args.ignore_index = 2;
    trial.Expect(OPERATION(embedding)(trial.context(), &args, table.data, indices.data, y.data));
    trial.Expect(
        OPERATION(embedding_backward)(trial.context(), &args, dy.data, indices.data, table.data));
    trial.AbsorbEach(y, table);
  });
}

// More tokens than can be sorted at once without a workspace, also of a single entry.
void ManyTokens(Trial& trial) {
  constexpr size_t kTokens = 9000;
  for (const int entries : {2, 50}) {
    if (!trial.Reserve(10 * kTokens + 1024)) return;
    const Tensor table = trial.Random(softhalf_matrix(SOFTHALF_FP32, entries + 1, 3));
    const Tensor indices = trial.Random(Flat(SOFTHALF_INT32, kTokens), 0, entries);
    const Tensor dy = trial.Random(softhalf_matrix(SOFTHALF_BF16, kTokens, 3), -20, 0);
    softhalf_embedding_args args = softhalf_embedding_defaults(table.layout, dy.layout);
    args.flags = SOFTHALF_ACCUMULATE;
    trial.Expect(
        OPERATION(embedding_backward)(trial.context(), &args, dy.data, indices.data, table.data));
    trial.Absorb(table);
  }
}

// Far more entries than tokens, which are then sorted. Some are ignored.
void LargeTable(Trial& trial) {
  constexpr size_t kTokens = 12;
  for (const softhalf_dtype dtype : kFloats) {
    if (!trial.Reserve(kSmallestMemory)) return;
    const Tensor table = trial.Random(softhalf_matrix(dtype, 70, 11));
    const Tensor indices = trial.Random(Flat(SOFTHALF_INT32, kTokens), 0, 9),
                 y = trial.Random(softhalf_matrix(dtype, kTokens, 11));
    softhalf_embedding_args args = softhalf_embedding_defaults(table.layout, y.layout);
    args.ignore_index = 4;
    trial.Expect(
        OPERATION(embedding_backward)(trial.context(), &args, y.data, indices.data, table.data));
    trial.Expect(OPERATION(embedding)(trial.context(), &args, table.data, indices.data, y.data));
    trial.AbsorbEach(table, y);
  }
}

// A single token, and more than a small stack can sort at once.
void SparseTokens(Trial& trial) {
  for (const size_t tokens : {1, 150}) {
    if (!trial.Reserve(40000)) return;
    const Tensor table = trial.Random(softhalf_matrix(SOFTHALF_BF16, 6000, 3));
    const Tensor indices = trial.Random(Flat(SOFTHALF_INT32, tokens), 0, 20);
    const Tensor dy = trial.Random(softhalf_matrix(SOFTHALF_BF16, tokens, 3));
    const softhalf_embedding_args args = softhalf_embedding_defaults(table.layout, dy.layout);
    trial.Expect(
        OPERATION(embedding_backward)(trial.context(), &args, dy.data, indices.data, table.data));
    trial.Absorb(table);
  }
}

}  // namespace

const Case embedding_cases[] = {
    {"embedding", Embedding},
    {"embedding/many-tokens", ManyTokens},
    {"embedding/large-table", LargeTable},
    {"embedding/sparse-tokens", SparseTokens},
    {nullptr, nullptr},
};

}  // namespace check
