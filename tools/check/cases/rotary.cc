// Rotary embeddings. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

void Rotary(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    softhalf_rotary_table_args fill = softhalf_rotary_table_defaults(7, 18);
    fill.first_position = trial.Next() % 100000;
    const Tensor table = trial.Zeros(fill.table);
    trial.Expect(CPU_OPERATION(rotary_table)(trial.context(), &fill, nullptr, table.floats()));

    const Tensor x = trial.Random(Rows(dtype)),
                 positions = trial.Random(Flat(SOFTHALF_INT32, kRows), 0, 7);
    const Tensor y = trial.Zeros(Rows(result)), dx = trial.Zeros(y.layout);
    softhalf_rotary_args args = softhalf_rotary_defaults(x.layout, table.layout);
    args.y = y.layout;
    args.head_width = kCols / 2;
    args.position_dtype = SOFTHALF_INT32;
    args.pairing = dtype == result ? SOFTHALF_PAIR_HALVES : SOFTHALF_PAIR_NEIGHBOURS;
    trial.Expect(
        OPERATION(rotary)(trial.context(), &args, x.data, table.floats(), positions.data, y.data));
    trial.Expect(OPERATION(rotary_backward)(trial.context(), &args, x.data, table.floats(),
                                            positions.data, dx.data));
    trial.AbsorbEach(table, y, dx);
  });
}

// The caller's own frequencies, and a position for each row in turn.
void GivenFrequencies(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const softhalf_rotary_table_args fill = softhalf_rotary_table_defaults(kRows + 2, kCols);
    const Tensor table = trial.Zeros(fill.table);
    double frequencies[kCols / 2];
    for (double& frequency : frequencies) frequency = trial.Next() * 0x1p-32;
    trial.Expect(CPU_OPERATION(rotary_table)(trial.context(), &fill, frequencies, table.floats()));

    const int top = dtype == SOFTHALF_FP16 ? 0 : -53;
    const Tensor x = trial.Random(Rows(dtype), top - 6, top), y = trial.Zeros(Rows(result));
    softhalf_rotary_args args = softhalf_rotary_defaults(x.layout, table.layout);
    args.y = y.layout;
    args.first_position = 2;
    args.flags = SOFTHALF_FLUSH_TINY;
    args.pairing = dtype == result ? SOFTHALF_PAIR_NEIGHBOURS : SOFTHALF_PAIR_HALVES;
    trial.Expect(
        OPERATION(rotary)(trial.context(), &args, x.data, table.floats(), nullptr, y.data));
    trial.AbsorbEach(table, y);
  });
}

}  // namespace

const Case rotary_cases[] = {
    {"rotary", Rotary},
    {"rotary/given-frequencies", GivenFrequencies},
    {nullptr, nullptr},
};

}  // namespace check
