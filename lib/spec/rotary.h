// The entries of a rotary table. This needs double, so it runs on the host for every port. Each
// series is Taylor's, cut where its terms fall below 2^-56 of the sum.
#ifndef SOFTHALF_SPEC_ROTARY_H_
#define SOFTHALF_SPEC_ROTARY_H_

#include "spec/dialect.h"

#define SPEC_DOUBLE_LN2 0x1.62e42fefa39efp-1
#define SPEC_DOUBLE_HALF_PI 0x1.921fb54442d18p+0
#define SPEC_DOUBLE_TWO_OVER_PI 0x1.45f306dc9c883p-1

// For x from 1 to 2^64. With x = 2^n f, log f is 2 atanh((f - 1) / (f + 1)).
SPEC_FUNCTION double spec_rotary_log2(double x) {
  double n = 0;
  for (; x >= 2; x /= 2) n += 1;
  const double s = (x - 1) / (x + 1);
  double series = 0;
  for (int k = 33; k > 0; k -= 2) series = series * (s * s) + 2.0 / k;
  return n + s * series / SPEC_DOUBLE_LN2;
}

// base^(-pair / pairs).
SPEC_FUNCTION double spec_rotary_frequency(double log2_base, double pair, double pairs) {
  const double halvings = log2_base * pair / pairs;
  const int whole = (int)halvings;
  const double r = (halvings - whole) * SPEC_DOUBLE_LN2;
  double growth = 1;
  for (int k = 17; k > 0; --k) growth = 1 + growth * r / k;
  return (double)spec_float((spec_u32)(127 - whole) << 23) / growth;
}

typedef struct {
  float cos, sin;
} spec_turn;

// For an angle from 0 to 2^32.
SPEC_FUNCTION spec_turn spec_rotary_turn(double angle) {
  const double quarters = angle * SPEC_DOUBLE_TWO_OVER_PI;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): either neighbour of a tie serves
  const spec_u32 whole = (spec_u32)(quarters + 0.5);
  const double r = (quarters - (double)whole) * SPEC_DOUBLE_HALF_PI;
  double cosine = 1, sinc = 1;
  for (int k = 16; k > 0; k -= 2) {
    cosine = 1 - cosine * (r * r / ((k - 1) * k));
    sinc = 1 - sinc * (r * r / (k * (k + 1)));
  }
  const float c = (float)cosine, s = (float)(sinc * r);
  const spec_turn turns[4] = {{c, s}, {-s, c}, {-c, -s}, {s, -c}};
  return turns[whole % 4];
}

#endif  // SOFTHALF_SPEC_ROTARY_H_
