// Compiled for this very CPU, with fusing allowed.
#include "machine.h"

#include <algorithm>
#include <fstream>

#include "data.h"

namespace bench {
namespace {

#if defined(__AVX512F__)
constexpr size_t kVectorBytes = 64;
#elif defined(__AVX__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif
using WidestFloats = float __attribute__((vector_size(kVectorBytes)));
using NarrowFloats = float __attribute__((vector_size(kVectorBytes < 32 ? kVectorBytes : 32)));
using Words = uint32_t __attribute__((vector_size(kVectorBytes)));

constexpr size_t kChains = 12;
constexpr int kSteps = 1 << 16;

// Each chain converges on 1.
template <class Floats>
float MultiplyAdd(float factor) {
  Floats chains[kChains];
  for (size_t i = 0; i < kChains; ++i) chains[i] = Floats{} + static_cast<float>(i);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Floats& chain : chains) chain = chain * factor + (1 - factor);
  }
  Floats sum = {};
  for (const Floats& chain : chains) sum += chain;
  return sum[0] / kChains;
}

// The inner loop of any GEMM, on ones in the first-level cache. Returns 1.
template <class Floats>
float MultiplyTile(const float* ones) {
  constexpr int kDepth = 128;
  constexpr size_t kRows = kChains / 2;
  Floats sums[kRows][2] = {};
  for (int step = 0; step < kSteps; step += kDepth) {
    asm volatile("" : "+r"(ones));
    const auto* columns = reinterpret_cast<const Floats*>(ones);
#pragma GCC unroll 4
    for (size_t k = 0; k < kDepth; ++k) {
#pragma GCC unroll 6
      for (size_t i = 0; i < kRows; ++i) {
        sums[i][0] += ones[k * kRows + i] * columns[2 * k];
        sums[i][1] += ones[k * kRows + i] * columns[2 * k + 1];
      }
    }
  }
  Floats sum = {};
#pragma GCC unroll 6
  for (const auto& row : sums) sum += row[0] + row[1];
  return sum[0] / kChains / kSteps;
}

// Runs probe(vector), which gives 1, with the vectors of softhalf's level.
template <class Probe>
Contender Arithmetic(const std::string& name, const Probe& probe) {
  const bool widest = std::string(softhalf_level()).rfind("avx512", 0) == 0;
  const size_t lanes = (widest ? sizeof(WidestFloats) : sizeof(NarrowFloats)) / sizeof(float);
  const auto result = std::make_shared<float>();
  return {name, [=] { *result = widest ? probe(WidestFloats{}) : probe(NarrowFloats{}); },
          [=] { return Near(*result, 1, 1e-3); },
          2.0 * kSteps * kChains * static_cast<double>(lanes)};
}

template <size_t kStreams>
uint32_t SumWords(const void* data, size_t bytes) {
  constexpr size_t kPerLine = 64 / kVectorBytes;
  const size_t length = bytes / kVectorBytes / kStreams;
  Words sum = {};
  for (size_t i = 0; i < length; i += kPerLine) {
#pragma GCC unroll 8
    for (size_t stream = 0; stream < kStreams; ++stream) {
      const Words* line = static_cast<const Words*>(data) + stream * length + i;
      __builtin_prefetch(line + 16 * kPerLine);
      for (size_t j = 0; j < kPerLine; ++j) sum += line[j];
    }
  }
  uint32_t total = 0;
  for (size_t lane = 0; lane < kVectorBytes / 4; ++lane) total += sum[lane];
  return total;
}

template <size_t kStreams>
Contender Reader(const Array& data, size_t bytes, double work) {
  const auto total = std::make_shared<uint32_t>();
  const auto check = [=] {
    uint32_t expected = 0;
    for (size_t i = 0; i < bytes / 4; ++i) expected += static_cast<const uint32_t*>(data.data())[i];
    return *total == expected;
  };
  return {"bandwidth (" + std::to_string(kStreams) + " at once)",
          [=] { *total = SumWords<kStreams>(data.data(), bytes); }, check, work};
}

}  // namespace

Contender FmaPeak() {
  return Arithmetic("FMA peak", [](auto vector) {
    const volatile float factor = 0.999f;
    return MultiplyAdd<decltype(vector)>(factor);
  });
}

Contender BareTile() {
  constexpr size_t kCount = 4096;
  const Array ones(SOFTHALF_FP32, kCount);
  std::fill_n(ones.floats(), kCount, 1.0f);
  return Arithmetic("bare tile",
                    [=](auto vector) { return MultiplyTile<decltype(vector)>(ones.floats()); });
}

std::vector<Contender> Bandwidth(size_t bytes, double work) {
  // Each has its own memory, or it would find part of it in the cache.
  const auto data = [=] { return Array::Random(SOFTHALF_FP32, bytes / 4 + 256); };
  return {Reader<1>(data(), bytes, work), Reader<4>(data(), bytes, work),
          Reader<8>(data(), bytes, work)};
}

Contender Memcpy(size_t bytes, double work) {
  const Array from = Array::Random(SOFTHALF_FP32, bytes / 8), to(SOFTHALF_FP32, bytes / 8);
  return {"memcpy", [=] { memcpy(to.data(), from.data(), bytes / 2); },
          [=] { return to[bytes / 8 - 1] == from[bytes / 8 - 1]; }, work};
}

Contender CycleBudget(int cycles, double work) {
  constexpr int kCalls = 1000;
  const auto sum = std::make_shared<long>();
  const auto run = [=] {
    // Each addition waits for the last, and takes one cycle.
    long chain = 0, one = 1;
    asm volatile("" : "+r"(one));
#pragma GCC unroll 10
    for (int i = 0; i < cycles * kCalls; ++i) {
      chain += one;
      asm volatile("" : "+r"(chain));
    }
    *sum = chain;
  };
  return {std::to_string(cycles) + " cycles", run, [=] { return *sum == long{cycles} * kCalls; },
          work * kCalls};
}

std::string CpuName() {
  const auto field = [](const std::string& name) -> std::string {
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line);) {
      if (line.rfind(name + "\t", 0) == 0) return line.substr(line.find(':') + 2);
    }
    return "unknown";
  };
  return field("model name") + ", family " + field("cpu family") + ", model " + field("model");
}

}  // namespace bench
