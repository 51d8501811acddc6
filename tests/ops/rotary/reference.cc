#include "ops/rotary/reference.h"

#include "reference/elements.h"
#include "spec/rotary.h"

namespace reference {

void rotary_table(const softhalf_rotary_table_args& args, const double* frequencies, float* table) {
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

}  // namespace reference
