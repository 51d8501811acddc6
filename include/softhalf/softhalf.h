/* The whole C API for the CPU. Start with base.h, which has the rules that all operations share. */
#ifndef SOFTHALF_SOFTHALF_H_
#define SOFTHALF_SOFTHALF_H_

#include "softhalf/activation.h"
#include "softhalf/attention.h"
#include "softhalf/axis_softmax.h"
#include "softhalf/base.h"
#include "softhalf/channel_norm.h"
#include "softhalf/context.h"
#include "softhalf/convert.h"
#include "softhalf/convolution.h"
#include "softhalf/cpu.h"
#include "softhalf/cross_entropy.h"
#include "softhalf/elementwise.h"
#include "softhalf/embedding.h"
#include "softhalf/gemm.h"
#include "softhalf/layout.h"
#include "softhalf/loss_scale.h"
#include "softhalf/norm.h"
#include "softhalf/optimizer.h"
#include "softhalf/pointwise.h"
#include "softhalf/pool.h"
#include "softhalf/pooling.h"
#include "softhalf/random.h"
#include "softhalf/reduction.h"
#include "softhalf/rotary.h"
#include "softhalf/scalar.h"
#include "softhalf/scan.h"
#include "softhalf/softmax.h"
#include "softhalf/tensor.h"
#include "softhalf/window.h"

#endif /* SOFTHALF_SOFTHALF_H_ */
