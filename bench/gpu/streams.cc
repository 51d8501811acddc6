// Operations that are bound by memory, in bf16, beside the driver's own copy. The unit is GB/s, of
// the bytes that must be read and written.
#include <stdexcept>

#include "machine.h"
#include "race.h"

namespace bench {
namespace {

constexpr size_t kCols = 4096;

struct Operands {
  Operands(softhalf_gpu* gpu, size_t rows) : machine(gpu) {
    std::vector<uint16_t> bits(rows * kCols);
    for (size_t i = 0; i < bits.size(); ++i)
      bits[i] = static_cast<uint16_t>(0x3E00 + i * 40503 % 509);
    for (Tensor* tensor : {&x, &y, &moment1, &moment2}) {
      *tensor = machine.Zeros(softhalf_matrix(SOFTHALF_BF16, rows, kCols));
      machine.Write(*tensor, bits);
    }
  }

  Machine machine;
  Tensor x, y, moment1, moment2;
};

// Each writes y.
constexpr struct {
  const char* name;
  int passes;  // over a tensor
  void (*call)(const Operands& at);
} kStreams[] = {
    {"softmax", 2,
     [](const Operands& at) {
       RUN_ON(at.machine, softmax, softhalf_softmax_defaults(at.x.layout), at.x, kNone, at.y);
     }},
    {"rms-norm", 2,
     [](const Operands& at) {
       RUN_ON(at.machine, rms_norm, softhalf_norm_defaults(at.x.layout), at.x, kNone, kNone, kNone,
              kNone, at.y, kNone);
     }},
    {"layer-norm", 2,
     [](const Operands& at) {
       RUN_ON(at.machine, layer_norm, softhalf_norm_defaults(at.x.layout), at.x, kNone, kNone,
              kNone, kNone, at.y, kNone);
     }},
    {"adamw", 7,
     [](const Operands& at) {
       RUN_ON(at.machine, optimizer_step,
              softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, at.x.count()), at.y, at.x,
              at.moment1, at.moment2, kNone);
     }},
};

}  // namespace

int RaceStreams(const Peer& peer, const std::string& filter) {
  softhalf_gpu* const gpu = peer.gpu.get();
  // On a GPU, a tensor is larger than any cache.
  const size_t rows = softhalf_gpu_describe(gpu)->is_cpu != 0 ? 256 : 16384;
  int count = 0;
  for (const auto& stream : kStreams) {
    const std::string name =
        stream.name + ("/" + std::to_string(rows) + "x" + std::to_string(kCols));
    if (name.find(filter) == std::string::npos) continue;
    const Operands at(gpu, rows), on_cpu(nullptr, rows);
    stream.call(at);
    stream.call(on_cpu);
    if (at.machine.Read<uint16_t>(at.y) != on_cpu.machine.Read<uint16_t>(on_cpu.y))
      throw std::runtime_error("wrong result from " + name);
    const auto bytes = static_cast<double>(at.x.bytes());
    Race race(gpu);
    race.AddOurs({"bf16", [&] { stream.call(at); }}, stream.passes * bytes);
    race.AddPeer({"copy", [&] { peer.copy(at.x, at.y, at.x.bytes()); }}, 2 * bytes);
    race.Run(name);
    ++count;
  }
  return count;
}

}  // namespace bench
