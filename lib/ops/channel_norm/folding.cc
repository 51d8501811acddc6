// Folds a batch norm into the convolution before it.
#include "ops/channel_norm/sets.h"

namespace softhalf::SOFTHALF_LEVEL {

template <>
void Compute(const softhalf_context& context, const softhalf_fold_batch_norm_args& args,
             const op::FoldBatchNorm& call) {
  // Transposed weights have the outputs of each group along their second axis.
  const size_t axis = args.flags != 0 ? 1 : 0, groups = axis == 0 ? 1 : args.groups;
  softhalf_tensor model = args.weights;
  model.sizes[0] /= groups;
  const AxisOrder order = AxisOrder::AsStored(model, ~(1U << axis));
  const Walk from(args.weights, order), to(args.folded_weights, order);
  const size_t cols = model.sizes[axis];
  const auto offset = [&](const softhalf_tensor& tensor, size_t output) {
    return output / cols * model.sizes[0] * StrideOf(tensor, 0) +
           output % cols * StrideOf(tensor, axis);
  };
  const softhalf_tensor &plain = args.weights, &folded = args.folded_weights;
  const LineGroups pieces(groups * cols, cols, kMostLines);
  ShareItems(context, pieces.count(), pieces.width() * from.count(),
             [&](const softhalf_context& own, Range share) {
               Affine affine;
               PerLine bias, mean;
               for (size_t piece = share.begin; piece < share.end; ++piece) {
                 const Range some = pieces[piece];
                 LoadInverses(args.variance, call.variance, some, args.epsilon, affine.scales);
                 LoadVector(args.norm_weight, call.norm_weight, some, 1, affine.gains);
                 LoadVector(args.norm_bias, call.norm_bias, some, -0.0f, affine.offsets);
                 LoadVector(args.bias, call.bias, some, 0, bias);
                 LoadVector(args.mean, call.mean, some, 0, mean);
                 for (size_t i = 0; i < Count(some); ++i) {
                   affine.scales[i] *= affine.gains[i];
                   bias[i] = (bias[i] - mean[i]) * affine.scales[i] + affine.offsets[i];
                   affine.offsets[i] = -0.0f;
                 }
                 StoreStream(bias.values, some, VectorOf(args.folded_bias, call.folded_bias));
                 const void* const x = At(plain.dtype, call.weights, offset(plain, some.begin));
                 void* const y = At(folded.dtype, call.folded_weights, offset(folded, some.begin));
                 ApplyAffine(own, affine, {plain.dtype, x, StrideOf(plain, axis), &from}, {},
                             {folded.dtype, y, StrideOf(folded, axis), &to}, Count(some), 0);
               }
             });
}

}  // namespace softhalf::SOFTHALF_LEVEL
