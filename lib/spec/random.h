// The counter-based generator behind stochastic rounding: a Weyl sequence through a keyed hash with
// two multiplies. With only one, words at neighbouring indices and steps are correlated.
#ifndef SOFTHALF_SPEC_RANDOM_H_
#define SOFTHALF_SPEC_RANDOM_H_

#include "spec/dialect.h"

#define SPEC_WEYL_STEP 0x9E3779B9u   // 2^32 / the golden ratio
#define SPEC_HASH_FIRST 0x85EBCA6Bu  // the multipliers of MurmurHash3's finaliser
#define SPEC_HASH_SECOND 0xC2B2AE35u

typedef struct {
  spec_u32 start, mask;
} spec_key;

// One round of SplitMix64.
SPEC_FUNCTION spec_u64 spec_mix(spec_u64 x) {
  x += 0x9E3779B97F4A7C15u;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9u;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBu;
  return x ^ (x >> 31);
}

// The key of all elements whose global index has the same upper 32 bits as `index`.
SPEC_FUNCTION spec_key spec_random_key(spec_u64 seed, spec_u64 step, spec_u64 tensor,
                                       spec_u64 index) {
  const spec_u64 mixed =
      spec_mix(spec_mix(spec_mix(spec_mix(seed) ^ step) ^ tensor) ^ (index >> 32));
  const spec_key key = {(spec_u32)mixed, (spec_u32)(mixed >> 32)};
  return key;
}

SPEC_FUNCTION spec_u32 spec_random_word(spec_key key, spec_u32 low_index) {
  spec_u32 x = key.start + low_index * SPEC_WEYL_STEP;
  x = (x ^ (x >> 16)) * SPEC_HASH_FIRST;
  x = (x ^ (x >> 13) ^ key.mask) * SPEC_HASH_SECOND;
  return x ^ (x >> 16);
}

// The key of each element's second word.
SPEC_FUNCTION spec_key spec_second_key(spec_key key) {
  const spec_u64 mixed = spec_mix((spec_u64)key.mask << 32 | key.start);
  const spec_key second = {(spec_u32)mixed, (spec_u32)(mixed >> 32)};
  return second;
}

// From 0 to below 1.
SPEC_FUNCTION float spec_uniform(spec_u32 word) { return (float)(int)(word >> 8) * 0x1p-24f; }

// How many of those 2^24 values are below a probability.
SPEC_FUNCTION spec_u32 spec_drop_threshold(float probability) {
  const int below = (int)(probability * 0x1p24f);
  return (spec_u32)below + ((float)below < probability * 0x1p24f ? 1 : 0);
}

// For what dropout keeps, which with a probability of 1 is nothing.
SPEC_FUNCTION float spec_keep_factor(float probability) {
  return probability < 1.0f ? spec_divide(1.0f, 1.0f - probability) : 1.0f;
}

// One word rounds a value and both of its moments. A moment gets 8 bits, and half a step more so
// that their mean is right.
SPEC_FUNCTION spec_u32 spec_random_for_value(spec_u32 word) { return word >> 16; }
SPEC_FUNCTION spec_u32 spec_random_for_moment1(spec_u32 word) { return (word & 0xFF00u) | 0x80u; }
SPEC_FUNCTION spec_u32 spec_random_for_moment2(spec_u32 word) {
  return spec_random_for_moment1(word << 8);
}

#endif  // SOFTHALF_SPEC_RANDOM_H_
