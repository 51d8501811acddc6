// The GEMM tile of this level: on the port's own registers, or the default with the port's sizes.
#ifndef SOFTHALF_SIMD_LEVEL_TILE_H_
#define SOFTHALF_SIMD_LEVEL_TILE_H_

#include "simd/port_hooks.h"
#include "simd/tile.h"

#ifdef SOFTHALF_PORT_TILE
#include SOFTHALF_PORT_TILE
#endif

namespace softhalf::SOFTHALF_LEVEL {

#ifdef SOFTHALF_PORT_TILE
using Tile = RegisterTile<PortRegisters>;
#elif SOFTHALF_IS_TWIN
// No wider than any level's, so that the twin's panels fit in their memory.
using Tile = RegisterTile<BroadcastRegisters<4, 4> >;
#else
using Tile = RegisterTile<BroadcastRegisters<port::kTuning.tile_rows, port::kTuning.tile_vectors> >;
#endif

static_assert(Tile::kCols % kLanes == 0);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_LEVEL_TILE_H_
