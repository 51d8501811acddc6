#include "reference/elements.h"
#include "reference/reference.h"
#include "spec/activations.h"
#include "spec/norm.h"
#include "spec/rotary.h"

namespace reference {
namespace {

// Rows are counted through the whole batch.
struct Rows {
  size_t count() const { return layout.batch * layout.rows; }
  float operator()(size_t row, size_t col) const {
    return Get(layout, data, row / layout.rows, row % layout.rows, col);
  }
  bool present() const { return layout.dtype != SOFTHALF_NONE; }

  const softhalf_layout& layout;
  const void* data;
};

void Write(const softhalf_layout& layout, void* data, softhalf_flags flags, size_t row, size_t col,
           float x) {
  Put(layout, data, row / layout.rows, row % layout.rows, col, Flushed(flags, x));
}

void WriteSum(const softhalf_layout& layout, void* data, softhalf_flags flags, size_t row,
              size_t col, float sum) {
  if ((flags & SOFTHALF_ACCUMULATE) != 0) sum = Rows{layout, data}(row, col) + sum;
  Write(layout, data, flags, row, col, sum);
}

template <class Body>
void ForEachElement(const softhalf_layout& layout, const Body& body) {
  for (size_t row = 0; row < layout.batch * layout.rows; ++row) {
    for (size_t col = 0; col < layout.cols; ++col) body(row, col);
  }
}

template <class Term>
float ColumnSum(size_t count, const Term& term) {
  spec_sum sum = {};
  for (size_t i = 0; i < count; ++i) sum = spec_sum_add(sum, term(i));
  return spec_sum_result(sum);
}

template <class Term>
float FoldedSum(size_t count, const Term& term) {
  constexpr size_t kFold = SPEC_NORM_FOLD;
  const size_t blocks = (count + 4 * kFold - 1) / (4 * kFold);
  return RowSum(blocks * kFold, [&](size_t folded) {
    const auto quarter = [&](size_t k) {
      const size_t i = (folded / kFold * 4 + k) * kFold + folded % kFold;
      return i < count ? term(i) : 0;
    };
    return (quarter(0) + quarter(1)) + (quarter(2) + quarter(3));
  });
}

spec_norm Measure(const Rows& x, size_t row, bool is_layer, float epsilon) {
  const size_t cols = x.layout.cols;
  const auto count = static_cast<float>(cols);
  const float first = is_layer ? x(row, 0) : 0;
  spec_norm norm = {};
  const auto radicand_at = [&](float scale) {
    norm = {scale, 0, 0, 0};
    const auto distance = [&](size_t j) { return x(row, j) * scale - first * scale; };
    if (is_layer) norm = spec_norm_centre(scale, first * scale, FoldedSum(cols, distance), count);
    const auto square = [&](size_t j) {
      const float deviation = spec_norm_deviation(norm, x(row, j));
      return deviation * deviation;
    };
    return spec_norm_radicand(scale, FoldedSum(cols, square), count, epsilon);
  };
  float radicand = radicand_at(1);
  if (!spec_norm_in_range(radicand)) {
    spec_u32 reach = 0;
    for (size_t j = 0; j < cols; ++j) {
      const spec_u32 magnitude = spec_bits(x(row, j) - first) & SPEC_MAGNITUDE;
      if (magnitude > reach) reach = magnitude;
    }
    radicand = radicand_at(spec_norm_rescale(reach, epsilon));
  }
  norm.inverse = spec_norm_inverse(radicand);
  return norm;
}

spec_point Activate(softhalf_function function, float x) {
  constexpr spec_point (*kFunctions[])(float) = {spec_relu, spec_gelu,    spec_gelu_tanh,
                                                 spec_silu, spec_sigmoid, spec_tanh};
  return kFunctions[function - SOFTHALF_RELU](x);
}

}  // namespace

void Binary(const softhalf_binary_args& args, bool is_product, const void* a, const void* b,
            void* y) {
  ForEachElement(args.a, [&](size_t row, size_t col) {
    const float left = Rows{args.a, a}(row, col);
    const float right = Get(args.b, b, row / args.a.rows, row % args.a.rows, col);
    Write(args.y, y, args.flags, row, col, is_product ? left * right : left + right);
  });
}

void Scale(const softhalf_scale_args& args, const void* x, void* y) {
  ForEachElement(args.x, [&](size_t row, size_t col) {
    Write(args.y, y, args.flags, row, col, args.scale * Rows{args.x, x}(row, col));
  });
}

void RowSums(const softhalf_sums_args& args, const void* x, void* y) {
  ForEachElement(args.y, [&](size_t row, size_t) {
    const auto term = [&](size_t j) { return Rows{args.x, x}(row, j); };
    WriteSum(args.y, y, args.flags, row, 0, RowSum(args.x.cols, term));
  });
}

void ColumnSums(const softhalf_sums_args& args, const void* x, void* y) {
  const size_t count = args.y.batch == 1 ? args.x.batch * args.x.rows : args.x.rows;
  ForEachElement(args.y, [&](size_t matrix, size_t col) {
    const auto term = [&](size_t i) { return Rows{args.x, x}(matrix * count + i, col); };
    WriteSum(args.y, y, args.flags, matrix, col, ColumnSum(count, term));
  });
}

void Norm(const softhalf_norm_args& args, bool is_layer, const void* x, const void* residual,
          const void* weight, const void* bias, void* sum, void* y, float* statistics) {
  const bool fused = args.sum.dtype != SOFTHALF_NONE;
  if (fused) Binary({0, args.flags, args.x, args.sum, args.residual}, false, x, residual, sum);
  const Rows input = fused ? Rows{args.sum, sum} : Rows{args.x, x};
  const Rows weights = {args.weight, weight}, biases = {args.bias, bias};
  for (size_t row = 0; row < input.count() && args.x.cols > 0; ++row) {
    const spec_norm norm = Measure(input, row, is_layer, args.epsilon);
    if (statistics != nullptr)
      memcpy(statistics + row * SOFTHALF_NORM_STATISTICS, &norm, sizeof norm);
    for (size_t j = 0; j < args.x.cols; ++j) {
      float result = spec_norm_deviation(norm, input(row, j)) * norm.inverse;
      if (weights.present()) result *= weights(0, j);
      if (biases.present()) result += biases(0, j);
      Write(args.y, y, args.flags, row, j, result);
    }
  }
}

void NormBackward(const softhalf_norm_backward_args& args, bool is_layer, const void* x,
                  const float* statistics, const void* weight, const void* dy, const void* dsum,
                  void* dx, void* dweight, void* dbias) {
  const Rows input = {args.x, x}, weights = {args.weight, weight};
  const Rows arriving = {args.dy, dy}, bypassing = {args.dsum, dsum};
  const auto norm_of = [&](size_t row) {
    spec_norm norm;
    memcpy(&norm, statistics + row * SOFTHALF_NORM_STATISTICS, sizeof norm);
    return norm;
  };
  const auto n = [&](size_t row, size_t j) {
    return spec_norm_deviation(norm_of(row), input(row, j)) * norm_of(row).inverse;
  };
  const size_t cols = args.x.cols;
  for (size_t j = 0; dweight != nullptr && j < cols; ++j) {
    const auto term = [&](size_t row) { return arriving(row, j) * n(row, j); };
    WriteSum(args.dweight, dweight, args.flags, 0, j, ColumnSum(input.count(), term));
  }
  if (dbias != nullptr) ColumnSums({0, args.flags, args.dy, args.dbias}, dy, dbias);
  for (size_t row = 0; row < input.count(); ++row) {
    const auto g = [&](size_t j) {
      return arriving(row, j) * (weights.present() ? weights(0, j) : 1);
    };
    const auto gn = [&](size_t j) { return g(j) * n(row, j); };
    const float mean_g = is_layer ? FoldedSum(cols, g) / static_cast<float>(cols) : 0;
    const float mean_gn = FoldedSum(cols, gn) / static_cast<float>(cols);
    for (size_t j = 0; j < cols; ++j) {
      const float own = spec_norm_gradient(norm_of(row), g(j), n(row, j), mean_g, mean_gn);
      Write(args.dx, dx, args.flags, row, j, bypassing.present() ? own + bypassing(row, j) : own);
    }
  }
}

void Activation(const softhalf_activation_args& args, const void* x, const void* up, void* y) {
  const Rows ups = {args.up, up};
  ForEachElement(args.x, [&](size_t row, size_t col) {
    const float f = Activate(args.function, Rows{args.x, x}(row, col)).value;
    Write(args.y, y, args.flags, row, col, ups.present() ? f * ups(row, col) : f);
  });
}

void ActivationBackward(const softhalf_activation_backward_args& args, const void* x,
                        const void* up, const void* dy, void* dx, void* dup) {
  const Rows ups = {args.up, up};
  ForEachElement(args.x, [&](size_t row, size_t col) {
    const spec_point f = Activate(args.function, Rows{args.x, x}(row, col));
    const float g = Rows{args.dy, dy}(row, col);
    Write(args.dx, dx, args.flags, row, col, (ups.present() ? g * ups(row, col) : g) * f.slope);
    if (ups.present()) Write(args.dup, dup, args.flags, row, col, g * f.value);
  });
}

void RotaryTable(const softhalf_rotary_table_args& args, const double* frequencies, float* table) {
  const size_t pairs = args.table.cols / 2;
  for (size_t i = 0; i < pairs; ++i) {
    const double frequency =
        frequencies != nullptr
            ? frequencies[i]
            : spec_rotary_frequency(spec_rotary_log2(args.base), static_cast<double>(i),
                                    static_cast<double>(pairs));
    for (size_t row = 0; row < args.table.rows; ++row) {
      const double position = args.first_position + static_cast<double>(row);
      const spec_turn turn = spec_rotary_turn(position * frequency);
      Put(args.table, table, 0, row, i, turn.cos);
      Put(args.table, table, 0, row, pairs + i, turn.sin);
    }
  }
}

void Rotary(const softhalf_rotary_args& args, bool is_backward, const void* x, const float* table,
            const void* positions, void* y) {
  const Rows input = {args.x, x}, angles = {args.table, table};
  const size_t pairs = args.table.cols / 2;
  const bool halves = args.pairing == SOFTHALF_PAIR_HALVES;
  ForEachElement(args.x, [&](size_t row, size_t col) {
    const size_t j = col % args.head_width;
    if (j >= 2 * pairs) return Write(args.y, y, args.flags, row, col, input(row, col));
    size_t position = row % args.x.rows;
    if (positions != nullptr)
      position = static_cast<size_t>(GetIndex(args.position_dtype, positions, row));
    position += args.first_position;
    const size_t pair = halves ? j % pairs : j / 2, gap = halves ? pairs : 1;
    const bool leads = halves ? j < pairs : j % 2 == 0;
    const float own = input(row, col) * angles(position, pair);
    const float other = input(row, leads ? col + gap : col - gap) * angles(position, pairs + pair);
    Write(args.y, y, args.flags, row, col, leads != is_backward ? own - other : own + other);
  });
}

void Embedding(const softhalf_embedding_args& args, const void* table, const void* indices,
               void* y) {
  ForEachElement(args.y, [&](size_t row, size_t col) {
    const int64_t index = GetIndex(args.index_dtype, indices, row);
    Write(
        args.y, y, args.flags, row, col,
        index == args.ignore_index ? 0 : Rows{args.table, table}(static_cast<size_t>(index), col));
  });
}

void EmbeddingBackward(const softhalf_embedding_args& args, const void* dy, const void* indices,
                       void* dtable) {
  const Rows arriving = {args.y, dy};
  ForEachElement(args.table, [&](size_t entry, size_t col) {
    spec_sum sum = {};
    bool named = false;
    for (size_t row = 0; row < arriving.count(); ++row) {
      const int64_t index = GetIndex(args.index_dtype, indices, row);
      if (index == args.ignore_index || static_cast<size_t>(index) != entry) continue;
      sum = spec_sum_add(sum, arriving(row, col));
      named = true;
    }
    if (named || (args.flags & SOFTHALF_ACCUMULATE) == 0) {
      WriteSum(args.table, dtable, args.flags, entry, col, spec_sum_result(sum));
    }
  });
}

}  // namespace reference
