// Eight neighbouring elements of a line, which are one 16-byte access if they have 16 bits.
#ifndef SOFTHALF_GPU_DEVICE_OCTET_H_
#define SOFTHALF_GPU_DEVICE_OCTET_H_

#include "gpu/device/tensor.h"

typedef struct {
  float at[GPU_OCTET];
} gpu_octet;

SPEC_FUNCTION gpu_octet gpu_splat(float x) {
  const gpu_octet octet = {{x, x, x, x, x, x, x, x}};
  return octet;
}

// Drops the first element and appends one. Eight turns take a rolled loop through all of them, so
// that a long function is compiled once.
SPEC_FUNCTION gpu_octet gpu_turn(gpu_octet x, float last) {
  const gpu_octet turned = {{x.at[1], x.at[2], x.at[3], x.at[4], x.at[5], x.at[6], x.at[7], last}};
  return turned;
}

SPEC_FUNCTION gpu_octet gpu_join_quads(gpu_quad low, gpu_quad high) {
  const gpu_octet octet = {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
  return octet;
}

SPEC_FUNCTION gpu_quad gpu_quad_of(gpu_octet x, spec_u32 first) {
  const gpu_quad four = {x.at[first], x.at[first + 1], x.at[first + 2], x.at[first + 3]};
  return four;
}

SPEC_FUNCTION gpu_quad gpu_widen_words(spec_u32 dtype, spec_u32 low, spec_u32 high) {
  if (dtype == GPU_FP16) return gpu_widen_fp16_quad(low, high);
  const gpu_quad four = {spec_float(low << 16), spec_float(low & 0xFFFF0000u),
                         spec_float(high << 16), spec_float(high & 0xFFFF0000u)};
  return four;
}

SPEC_FUNCTION gpu_octet gpu_widen_octet(spec_u32 dtype, gpu_words4 words) {
  return gpu_join_quads(gpu_widen_words(dtype, words.x, words.y),
                        gpu_widen_words(dtype, words.z, words.w));
}

// Whether `count` elements from `col` on are inside the line, and can be moved in whole vectors.
SPEC_FUNCTION int gpu_is_whole(gpu_line line, spec_u32 col, spec_u32 cols, spec_u32 count) {
  const spec_u32 size = line.dtype == GPU_FP32 ? 4 : 2, vector = gpu_min(count * size, 16);
  return line.step == 1 && col + count <= cols &&
         (((spec_u32)(size_t)line.data + col * size) & (vector - 1)) == 0;
}

// The `count` elements from `col` on, which is a constant 4 or 8. Those from `cols` on are +0.
SPEC_FUNCTION gpu_octet gpu_load_some(gpu_line line, spec_u32 col, spec_u32 cols, spec_u32 count) {
  const int is_whole = gpu_is_whole(line, col, cols, count);
  if (line.dtype == GPU_FP32) {
    GPU_GLOBAL const float* floats = (GPU_GLOBAL const float*)line.data;
    gpu_octet x = gpu_splat(0.0f);
    if (is_whole) {
      GPU_GLOBAL const gpu_quad* quads = (GPU_GLOBAL const gpu_quad*)(floats + col);
      const gpu_quad low = quads[0];
      return gpu_join_quads(low, count == GPU_OCTET ? quads[1] : gpu_zero_quad());
    }
    GPU_FOR_LANES (i, count) {
      if (col + i < cols) x.at[i] = floats[(col + i) * line.step];
    }
    return x;
  }
  GPU_GLOBAL const unsigned short* narrow = (GPU_GLOBAL const unsigned short*)line.data;
  gpu_words4 words = {0, 0, 0, 0};
  if (is_whole && count == GPU_OCTET) {
    words = *(GPU_GLOBAL const gpu_words4*)(narrow + col);
  } else if (is_whole) {
    const gpu_words2 pair = *(GPU_GLOBAL const gpu_words2*)(narrow + col);
    words.x = pair.x;
    words.y = pair.y;
  } else {
    spec_u32 pairs[GPU_OCTET / 2] = {0, 0, 0, 0};
    GPU_FOR_LANES (i, count) {
      if (col + i < cols) pairs[i / 2] |= (spec_u32)narrow[(col + i) * line.step] << (i % 2 * 16);
    }
    const gpu_words4 gathered = {pairs[0], pairs[1], pairs[2], pairs[3]};
    words = gathered;
  }
  return gpu_widen_octet(line.dtype, words);
}

// Rounds to nearest, and obeys GPU_FLUSH_TINY. Nothing is written from `cols` on.
SPEC_FUNCTION void gpu_store_some(gpu_line line, spec_u32 col, spec_u32 cols, spec_u32 count,
                                  spec_u32 flags, gpu_octet x) {
  const int is_whole = gpu_is_whole(line, col, cols, count);
  if ((flags & GPU_FLUSH_TINY) != 0) {
    GPU_FOR_LANES (i, count) x.at[i] = spec_flush_below(x.at[i], SPEC_TINY_RESULT);
  }
  if (line.dtype == GPU_FP32) {
    GPU_GLOBAL float* floats = (GPU_GLOBAL float*)line.data;
    if (is_whole) {
      GPU_GLOBAL gpu_quad* quads = (GPU_GLOBAL gpu_quad*)(floats + col);
      quads[0] = gpu_quad_of(x, 0);
      if (count == GPU_OCTET) quads[1] = gpu_quad_of(x, 4);
      return;
    }
    GPU_FOR_LANES (i, count) {
      if (col + i < cols) floats[(col + i) * line.step] = x.at[i];
    }
    return;
  }
  GPU_GLOBAL unsigned short* narrow = (GPU_GLOBAL unsigned short*)line.data;
  spec_u32 pairs[GPU_OCTET / 2] = {0, 0, 0, 0};
  if (line.dtype == GPU_BF16) {
    GPU_FOR_LANES (i, count) pairs[i / 2] |= spec_narrow_bf16(x.at[i]) << (i % 2 * 16);
  } else {
    GPU_FOR_LANES (i, count) pairs[i / 2] |= gpu_narrow_fp16(x.at[i]) << (i % 2 * 16);
  }
  if (is_whole && count == GPU_OCTET) {
    const gpu_words4 words = {pairs[0], pairs[1], pairs[2], pairs[3]};
    *(GPU_GLOBAL gpu_words4*)(narrow + col) = words;
  } else if (is_whole) {
    const gpu_words2 words = {pairs[0], pairs[1]};
    *(GPU_GLOBAL gpu_words2*)(narrow + col) = words;
  } else {
    GPU_FOR_LANES (i, count) {
      if (col + i < cols)
        narrow[(col + i) * line.step] = (unsigned short)(pairs[i / 2] >> (i % 2 * 16));
    }
  }
}

SPEC_FUNCTION gpu_octet gpu_load(gpu_line line, spec_u32 col, spec_u32 cols) {
  return gpu_load_some(line, col, cols, GPU_OCTET);
}

// `otherwise` stands for each element of a tensor that is absent.
SPEC_FUNCTION gpu_octet gpu_load_or(gpu_line line, spec_u32 col, spec_u32 cols, float otherwise) {
  if (line.dtype == GPU_NONE) return gpu_splat(otherwise);
  return gpu_load(line, col, cols);
}

SPEC_FUNCTION void gpu_store(gpu_line line, spec_u32 col, spec_u32 cols, spec_u32 flags,
                             gpu_octet x) {
  gpu_store_some(line, col, cols, GPU_OCTET, flags, x);
}

// A bit for each of `count` bytes that is not 0.
SPEC_FUNCTION spec_u32 gpu_load_bools(gpu_line line, spec_u32 col, spec_u32 cols, spec_u32 count) {
  GPU_GLOBAL const unsigned char* bytes = line.data + col;
  spec_u32 bits = 0;
  if (col + count <= cols && (size_t)bytes % count == 0) {
    const spec_u64 all = count == GPU_OCTET ? *(GPU_GLOBAL const spec_u64*)bytes
                                            : *(GPU_GLOBAL const spec_u32*)bytes;
    GPU_FOR_LANES (i, count) bits |= ((all >> (8 * i) & 0xFF) != 0 ? 1u : 0u) << i;
  } else {
    GPU_FOR_LANES (i, count) bits |= (col + i < cols && bytes[i] != 0 ? 1u : 0u) << i;
  }
  return bits;
}

// x where its bit is set.
SPEC_FUNCTION gpu_octet gpu_select(spec_u32 bits, gpu_octet x, float otherwise) {
  if (bits == 0xFF) return x;
  GPU_FOR_LANES (i, GPU_OCTET) x.at[i] = (bits >> i & 1) != 0 ? x.at[i] : otherwise;
  return x;
}

SPEC_FUNCTION gpu_octet gpu_times(gpu_octet x, float factor) {
  GPU_FOR_LANES (i, GPU_OCTET) x.at[i] *= factor;
  return x;
}

SPEC_FUNCTION gpu_octet gpu_plus(gpu_octet x, gpu_octet y) {
  GPU_FOR_LANES (i, GPU_OCTET) x.at[i] += y.at[i];
  return x;
}

// x times, and x plus, the elements of a line. If that is absent, x.

SPEC_FUNCTION gpu_octet gpu_weighted(gpu_line line, spec_u32 col, spec_u32 cols, gpu_octet x) {
  if (line.dtype == GPU_NONE) return x;
  const gpu_octet weights = gpu_load(line, col, cols);
  GPU_FOR_LANES (i, GPU_OCTET) x.at[i] *= weights.at[i];
  return x;
}

SPEC_FUNCTION gpu_octet gpu_biased(gpu_line line, spec_u32 col, spec_u32 cols, gpu_octet x) {
  if (line.dtype == GPU_NONE) return x;
  return gpu_plus(x, gpu_load(line, col, cols));
}

// For a place that is aligned to 16 bytes.
SPEC_FUNCTION void gpu_set_local(GPU_LOCAL float* at, gpu_octet x) {
  ((GPU_LOCAL gpu_quad*)at)[0] = gpu_quad_of(x, 0);
  ((GPU_LOCAL gpu_quad*)at)[1] = gpu_quad_of(x, 4);
}

// Where an item's octet starts, in a launch with one for each. Its flat_row may be past the end.
SPEC_FUNCTION gpu_position gpu_octet_position(gpu_shape shape, gpu_slice slice) {
  const spec_u32 item = gpu_item_of(slice), flat_row = gpu_divide(item, shape.octets);
  gpu_position at = gpu_row_position(shape, flat_row);
  at.col = (item - flat_row * shape.octets.value) * GPU_OCTET;
  return at;
}

#endif  // SOFTHALF_GPU_DEVICE_OCTET_H_
