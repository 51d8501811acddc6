// The port's header, as a level sees it. A scalar twin takes none of the port's own kernels.
#ifndef SOFTHALF_SIMD_PORT_HOOKS_H_
#define SOFTHALF_SIMD_PORT_HOOKS_H_

#include "port.h"
#include "simd/compiler.h"

#if SOFTHALF_IS_TWIN
#undef SOFTHALF_PORT_ATTENTION
#undef SOFTHALF_PORT_CODEC
#undef SOFTHALF_PORT_GEMM
#undef SOFTHALF_PORT_TILE
#endif

#endif  // SOFTHALF_SIMD_PORT_HOOKS_H_
