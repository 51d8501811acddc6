# Default if: defined(__wasm__)
#
# WebAssembly with 128-bit SIMD. For an engine without it, choose the generic port.
softhalf_add_level(simd128 TARGET HWY_WASM FLAGS -msimd128)
