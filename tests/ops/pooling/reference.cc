#include "ops/pooling/reference.h"

#include <algorithm>

#include "ops/reduction/reference.h"
#include "reference/tensors.h"
#include "spec/resize.h"

namespace reference {
namespace {

struct Tap {
  size_t index;
  float weight;
};

// For each index along an axis, the indices of the other image that it takes.
using Table = std::vector<std::vector<Tap>>;

Table Transposed(const Table& table, size_t inputs) {
  Table transposed(inputs);
  for (size_t output = 0; output < table.size(); ++output) {
    for (const Tap& tap : table[output]) transposed[tap.index].push_back({output, tap.weight});
  }
  return transposed;
}

// The taps of a window, whose weight is its count. With `whole`, also the inputs between them.
Table Windows(const softhalf_pooling_args& args, size_t axis, bool whole) {
  const auto inputs = static_cast<int64_t>(args.x.sizes[axis]),
             outputs = static_cast<int64_t>(args.y.sizes[axis]);
  const bool adapts = args.kind >= SOFTHALF_ADAPTIVE_MAX_POOL;
  const auto of = [&](const size_t(&field)[3]) {
    return adapts ? 1 : static_cast<int64_t>(field[axis - 2]);
  };
  Table table(args.y.sizes[axis]);
  for (int64_t o = 0; o < outputs; ++o) {
    const int64_t start =
        adapts ? o * inputs / outputs : o * of(args.window.stride) - of(args.window.pad_before);
    const int64_t end = adapts ? ((o + 1) * inputs + outputs - 1) / outputs
                               : start + (of(args.kernel) - 1) * of(args.window.dilation) + 1;
    const int64_t first = std::max<int64_t>(start, 0), last = std::min(end, inputs);
    const bool counts_padding = !adapts && (args.flags & SOFTHALF_COUNT_PADDING) != 0;
    const int64_t count =
        counts_padding ? std::min(end, inputs + of(args.window.pad_after)) - start : last - first;
    for (int64_t i = first; i < last; ++i) {
      if (whole || (i - start) % of(args.window.dilation) == 0)
        table[static_cast<size_t>(o)].push_back(
            {static_cast<size_t>(i), static_cast<float>(count)});
    }
  }
  return table;
}

// A table for each spatial axis.
struct Box {
  // Calls body(source, weight of its row, its own weight, its number in the row) in row-major
  // order.
  template <class Body>
  void ForEach(const Indices& at, const Body& body, size_t axis = 2, Indices source = {},
               float weight = 1) const {
    source[0] = at[0];
    source[1] = at[1];
    size_t number = 0;
    for (const Tap& tap : tables[axis - 2][at[axis]]) {
      source[axis] = tap.index;
      if (axis == tables.size() + 1) {
        body(source, weight, tap.weight, number++);
      } else {
        ForEach(at, body, axis + 1, source, weight * tap.weight);
      }
    }
  }

  template <class Value>
  float Sum(const Indices& at, float total, const Value& value) const {
    const size_t length = tables.back()[at[tables.size() + 1]].size();
    float run = 0;
    ForEach(at, [&](const Indices& source, float row_weight, float weight, size_t number) {
      run = number % SPEC_CHAIN_RUN == 0 ? weight * value(source) : run + weight * value(source);
      if ((number + 1) % SPEC_CHAIN_RUN == 0 || number + 1 == length) total += row_weight * run;
    });
    return total;
  }

  template <class Change>
  void Reweigh(const Change& change) {
    for (Table& table : tables) {
      for (std::vector<Tap>& taps : table) {
        for (Tap& tap : taps) tap.weight = change(tap.weight);
      }
    }
  }

  std::vector<Table> tables;
};

int64_t PositionIn(const softhalf_tensor& image, const Indices& at) {
  size_t position = 0;
  for (size_t axis = 2; axis < image.rank; ++axis)
    position = position * image.sizes[axis] + at[axis];
  return static_cast<int64_t>(position);
}

bool IsMaximum(const softhalf_pooling_args& args) {
  return args.kind == SOFTHALF_MAX_POOL || args.kind == SOFTHALF_ADAPTIVE_MAX_POOL;
}

}  // namespace

void pooling(const softhalf_pooling_args& args, const void* x, void* y, void* indices) {
  if (args.kind == SOFTHALF_ADAPTIVE_AVERAGE_POOL &&
      std::all_of(args.y.sizes + 2, args.y.sizes + args.y.rank,
                  [](size_t size) { return size == 1; })) {
    const uint32_t axes = (1U << args.x.rank) - 4;
    return reduce({0, SOFTHALF_MEAN, axes, 0, args.flags & SOFTHALF_FLUSH_TINY, args.x, args.y}, x,
                  y);
  }
  Box counts;
  for (size_t axis = 2; axis < args.x.rank; ++axis)
    counts.tables.push_back(Windows(args, axis, false));
  Box box = counts;
  box.Reweigh([](float) { return 1.0f; });
  ForEachIndex(args.y, [&](const Indices& at, size_t) {
    if (!IsMaximum(args)) {
      float count = 1;
      for (size_t axis = 2; axis < args.x.rank; ++axis)
        count *= counts.tables[axis - 2][at[axis]][0].weight;
      return Write(args.y, y, args.flags, at, box.Sum(at, 0, [&](const Indices& source) {
        return Get(args.x, x, source);
      }) / count);
    }
    float best = -INFINITY;
    int64_t position = -1;
    box.ForEach(at, [&](const Indices& source, float, float, size_t) {
      const float value = Get(args.x, x, source);
      if (position >= 0 && value <= best) return;
      if (isnan(best) && !isnan(value)) return;
      best = value;
      position = PositionIn(args.x, source);
    });
    Write(args.y, y, args.flags, at, best);
    if (Has(args.indices))
      WriteIndex(args.indices.dtype, indices, OffsetOf(args.indices, at, args.y.rank), position);
  });
}

void pooling_backward(const softhalf_pooling_args& args, const void* dy, const void* indices,
                      void* dx) {
  Box box;
  for (size_t axis = 2; axis < args.x.rank; ++axis)
    box.tables.push_back(Transposed(Windows(args, axis, true), args.x.sizes[axis]));
  box.Reweigh([&](float count) { return IsMaximum(args) ? 1 : 1 / count; });
  ForEachIndex(args.x, [&](const Indices& at, size_t) {
    Write(args.x, dx, args.flags, at, box.Sum(at, 0, [&](const Indices& source) {
      const bool counts =
          !IsMaximum(args) ||
          static_cast<int32_t>(
              GetIndex(args.indices.dtype, indices, OffsetOf(args.indices, source, args.y.rank))) ==
              PositionIn(args.x, at);
      return counts ? Get(args.y, dy, source) : 0;
    }));
  });
}

void Resize(const softhalf_resize_args& args, bool is_backward, const void* from, void* to) {
  const int aligns = (args.flags & SOFTHALF_ALIGN_CORNERS) != 0;
  Box box;
  for (size_t axis = 2; axis < args.x.rank; ++axis) {
    const int inputs = static_cast<int>(args.x.sizes[axis]),
              outputs = static_cast<int>(args.y.sizes[axis]);
    const spec_ruler ruler = {args.interpolation, aligns, (args.flags & SOFTHALF_ANTIALIAS) != 0,
                              inputs,
                              spec_resize_spacing(inputs, outputs, aligns, args.spacing[axis - 2])};
    Table table(args.y.sizes[axis]);
    for (int o = 0; o < outputs; ++o) {
      const spec_footprint footprint = spec_footprint_of(ruler, o);
      const float total = spec_weight_total(ruler, footprint);
      for (int i = footprint.begin; i < footprint.end; ++i)
        table[o].push_back({static_cast<size_t>(i), spec_raw_weight(ruler, footprint, i) / total});
    }
    box.tables.push_back(is_backward ? Transposed(table, args.x.sizes[axis]) : table);
  }
  const softhalf_tensor &sources = is_backward ? args.y : args.x,
                        &results = is_backward ? args.x : args.y;
  const float start = !is_backward && args.interpolation < SOFTHALF_LINEAR ? -0.0f : 0.0f;
  ForEachIndex(results, [&](const Indices& at, size_t) {
    Write(results, to, args.flags, at,
          box.Sum(at, start, [&](const Indices& source) { return Get(sources, from, source); }));
  });
}

}  // namespace reference
