// Which inputs an output of a resize takes along one axis, and their weights. The steps are
// PyTorch's, in fp32, so that both pick the same inputs.
#ifndef SOFTHALF_SPEC_RESIZE_H_
#define SOFTHALF_SPEC_RESIZE_H_

#include "spec/dialect.h"

enum { SPEC_NEAREST = 1, SPEC_NEAREST_EXACT, SPEC_LINEAR, SPEC_CUBIC };

typedef struct {
  int interpolation, aligns_corners, antialiases;
  int inputs;
  float spacing;
} spec_ruler;

SPEC_FUNCTION float spec_resize_spacing(int inputs, int outputs, int aligns_corners, float given) {
  if (aligns_corners)
    return outputs > 1 ? spec_divide((float)(inputs - 1), (float)(outputs - 1)) : 0.0f;
  return given != 0.0f ? given : spec_divide((float)inputs, (float)outputs);
}

// Neither end ever falls as the output rises.
typedef struct {
  int begin, end;
  float place;  // with antialiasing, counted from the edge of input 0; otherwise from its centre
} spec_footprint;

SPEC_FUNCTION int spec_clamp_index(int index, int last) {
  return index < 0 ? 0 : index > last ? last : index;
}

// For a place above -1.
SPEC_FUNCTION int spec_floor(float place) { return place < 0.0f ? -1 : (int)place; }

SPEC_FUNCTION spec_footprint spec_footprint_of(spec_ruler ruler, int output) {
  const int last = ruler.inputs - 1, reach = ruler.interpolation == SPEC_CUBIC ? 2 : 1;
  const float edge = ruler.spacing * (float)output, centre = ruler.spacing * ((float)output + 0.5f);
  spec_footprint footprint = {0, 0, ruler.aligns_corners ? edge : centre - 0.5f};
  if (ruler.interpolation < SPEC_LINEAR) {
    footprint.begin =
        spec_clamp_index((int)(ruler.interpolation == SPEC_NEAREST ? edge : centre), last);
    footprint.end = footprint.begin + 1;
  } else if (ruler.antialiases) {
    const float support = (float)reach * (ruler.spacing > 1.0f ? ruler.spacing : 1.0f);
    footprint.place = centre;
    // NOLINTBEGIN(bugprone-incorrect-roundings): they are PyTorch's
    footprint.begin = spec_clamp_index((int)(centre - support + 0.5f), last);
    footprint.end = spec_clamp_index((int)(centre + support + 0.5f), ruler.inputs);
    // NOLINTEND(bugprone-incorrect-roundings)
  } else {
    if (reach == 1 && footprint.place < 0.0f) footprint.place = 0.0f;
    footprint.begin = spec_clamp_index(spec_floor(footprint.place) + 1 - reach, last);
    footprint.end = spec_clamp_index(spec_floor(footprint.place) + reach, last) + 1;
  }
  return footprint;
}

// The filter at a distance.
SPEC_FUNCTION float spec_filter(spec_ruler ruler, float distance) {
  const float x = distance < 0.0f ? -distance : distance, a = ruler.antialiases ? -0.5f : -0.75f;
  if (ruler.interpolation == SPEC_LINEAR) return x < 1.0f ? 1.0f - x : 0.0f;
  if (x < 1.0f) return ((a + 2.0f) * x - (a + 3.0f)) * x * x + 1.0f;
  return x < 2.0f ? (((x - 5.0f) * x + 8.0f) * x - 4.0f) * a : 0.0f;
}

// Before it is divided by spec_weight_total. An input at an edge also stands for those beyond.
SPEC_FUNCTION float spec_raw_weight(spec_ruler ruler, spec_footprint footprint, int input) {
  if (ruler.interpolation < SPEC_LINEAR) return 1.0f;
  if (ruler.antialiases) {
    const float distance = ((float)input + 0.5f) - footprint.place;
    return spec_filter(ruler,
                       ruler.spacing > 1.0f ? spec_divide(distance, ruler.spacing) : distance);
  }
  const int reach = ruler.interpolation == SPEC_CUBIC ? 2 : 1, below = spec_floor(footprint.place);
  float weight = 0.0f;
  for (int tap = below + 1 - reach; tap <= below + reach; ++tap) {
    if (spec_clamp_index(tap, ruler.inputs - 1) == input)
      weight += spec_filter(ruler, (float)tap - footprint.place);
  }
  return weight;
}

SPEC_FUNCTION float spec_weight_total(spec_ruler ruler, spec_footprint footprint) {
  float total = 0.0f;
  for (int input = footprint.begin; ruler.antialiases && input < footprint.end; ++input)
    total += spec_raw_weight(ruler, footprint, input);
  return total != 0.0f ? total : 1.0f;
}

#endif  // SOFTHALF_SPEC_RESIZE_H_
