// One row by dense [N,K] weights of its own 16-bit type.
#ifndef SOFTHALF_OPS_GEMM_ONE_ROW_H_
#define SOFTHALF_OPS_GEMM_ONE_ROW_H_

#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {

// Returns false, with nothing done, if the product is not of that kind or the scratch is too small.
bool MultiplyOneRow(const Product& product, Scratch scratch);
// What it needs, or 0 if it does not suit.
size_t OneRowScratchFloats(const Product& product);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_ONE_ROW_H_
