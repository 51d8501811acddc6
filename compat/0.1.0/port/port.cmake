# A port from outside the tree, written by the manual of release 0.1.0. Never edit it.
set(SOFTHALF_PORT_FLAGS -fno-strict-aliasing)
set(SOFTHALF_PORT_DEFINITIONS FROZEN_TILE_ROWS=5)
set(SOFTHALF_DEFAULT_LEVELS frozen)
softhalf_add_level(unused DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
softhalf_add_level(frozen FLAGS -fno-tree-vectorize DEFINITIONS FROZEN_TILE_VECTORS=2)
