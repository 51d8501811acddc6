// Sums over repeated indices. PyTorch keeps them in 16 bits, where a frequent index stops growing.
#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// The result, holding x as yet.
Tensor StartFrom(Call& call, const Tensor& x) {
  const Tensor y = call.ResultLike(x);
  if (y.data != x.data) call.Copy(x, y);
  return y.WithRank(1);
}

void Accumulate(Call& call, const Tensor& terms, const Tensor& indices, uint32_t axis,
                const Tensor& y) {
  auto args = softhalf_scatter_add_defaults(terms, indices, y, axis);
  args.flags = SOFTHALF_ACCUMULATE;
  softhalf_context context = call.context();
  softhalf_workspace_size size;
  Check(softhalf_scatter_add_workspace(&args, context.threads, &size));
  if (size.best > context.workspace_bytes) {
    context.workspace = call.Allocate(size.best);
    context.workspace_bytes = size.best;
  }
  Check(softhalf_scatter_add(&context, &args, terms.data, indices.data, y.data));
}

void ScatterAdd(Call& call, const Tensor& x, int64_t dim, const Tensor& index,
                const Tensor& source) {
  RequireOneDtype(x, source);
  const uint32_t axis = x.Axis(dim);
  const Tensor indices = index.WithRank(1);
  Tensor terms = source.WithRank(1), y = StartFrom(call, x);
  Require(indices.rank == y.rank && terms.rank == y.rank, "an operand", "has the wrong rank");
  for (size_t i = 0; i < y.rank; ++i) {
    terms = terms.Narrowed(i, 0, indices.sizes[i]);
    if (i != axis) y = y.Narrowed(i, 0, indices.sizes[i]);
  }
  Accumulate(call, terms, indices, axis, y);
}

void IndexAdd(Call& call, const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
              double alpha) {
  RequireOneDtype(x, source);
  const uint32_t axis = x.Axis(dim);
  const Tensor terms = (alpha == 1 ? source : Scaled(call, source, ToFloat(alpha))).WithRank(1);
  Require(index.rank <= 1 && source.rank == x.rank && index.count() == terms.sizes[axis],
          "the shapes", "do not match");
  Accumulate(call, terms, index.WithRank(terms.rank).Transposed(axis, terms.rank - 1), axis,
             StartFrom(call, x));
}

// Only the sum needs softhalf, and a Python function makes an index_add of that.
Outcome IndexPut(Call& /*call*/, Ignored, Ignored, Ignored, bool accumulates, Ignored) {
  return accumulates ? kRefused : kExact;
}

void EmbeddingBackward(Call& call, const Tensor& gradient, const Tensor& indices, int64_t entries,
                       int64_t padding_index, bool scales_by_frequency) {
  Require(!scales_by_frequency, "scale_grad_by_freq", "is set");
  Require(entries >= 0, "num_weights", "is negative");
  Require(gradient.rank > 0, "grad_output", "has no axes");
  Tensor dy = call.Merged(gradient, 0, gradient.rank - 1);
  Require(dy.sizes[0] == indices.count(), "the shapes", "do not match");
  Tensor table = call.Result(dy.dtype, {static_cast<size_t>(entries), dy.sizes[1]});
  auto args = softhalf_embedding_defaults(AsRows(call, table), AsRows(call, dy));
  args.index_dtype = indices.dtype;
  args.ignore_index = padding_index;
  call.Run(softhalf_embedding_backward, args, dy.data, call.Dense(indices).data, table.data);
}

}  // namespace

Kernels ScatterKernels() {
  return {{"scatter_add", kKernel<ScatterAdd>},
          {"index_add", kKernel<IndexAdd>},
          {"_index_put_impl_", kKernel<IndexPut>},
          {"embedding_dense_backward", kKernel<EmbeddingBackward>}};
}

}  // namespace softhalf::python::operators
