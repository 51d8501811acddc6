// Folds some lines of a tensor to one number each, in the order of spec/sums.h. Vectors run along a
// line, or across adjacent ones.
#ifndef SOFTHALF_OPS_REDUCTION_FOLD_H_
#define SOFTHALF_OPS_REDUCTION_FOLD_H_

#include "loops/walk.h"
#include "spec/sums.h"

namespace softhalf::SOFTHALF_LEVEL {

// The most lines in one fold.
constexpr size_t kMostLines = kIsFrugal ? 4 : 128;

// A number for each of those, with room for whole vectors.
struct PerLine {
  float& operator[](size_t line) { return values[line]; }
  float operator[](size_t line) const { return values[line]; }

  float values[kMostLines + (kIsFrugal ? 0 : 8)] = {};
};

// What an element x adds, where d is x minus its line's centre.
enum class Term {
  kValue,     // x
  kDistance,  // d
  kSquare,    // (d * scale)^2
  kProduct,   // dy * (d * scale)
  kExp,       // exp(d), for d <= 0
  kLargest,   // these two give an extreme in place of a sum
  kSmallest,
  kMatch,  // for FindCentres
};

struct Fold {
  Term term;
  Sheet<const void> x, dy;  // each column is a line
  size_t lines;
  const PerLine &centres, &scales;
};

// The threads of the context share the blocks of long lines.
void FoldLines(const softhalf_context& context, const Fold& fold, PerLine& results);

// For each line, the index of the first element that equals its centre, or is NaN.
void FindCentres(const Fold& fold, size_t* indices);

// How many lines are best folded together, if each is then read again.
size_t LinesAtOnce(const Sheet<const void>& x, size_t lines);

// Calls body(context, range) for shares of some items, each of so many elements. If they are too
// few for the threads, it passes those on.
template <class Body>
void ShareItems(const softhalf_context& context, size_t items, size_t elements, const Body& body) {
  if (items < context.threads && elements >= 2 * kElementsPerTask)
    return body(context, Range{0, items});
  const size_t tasks = TaskCount(context.threads, items, DivideUp(kElementsPerTask, elements + 16));
  RunTasks(context, tasks,
           [&](size_t task) { body(softhalf_context_defaults(), Partition(items, tasks, task)); });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_REDUCTION_FOLD_H_
