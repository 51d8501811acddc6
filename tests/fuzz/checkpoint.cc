// libFuzzer target: a checkpoint file, through the code with which softhalf-train resumes. It is
// either refused by name, or gives a state that can take a step and that saves to the same bytes.
#include "checkpoint.h"

#include <cstdio>
#include <cstdlib>

#include "state.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t count, size_t capacity);

namespace {

constexpr char kPath[] = "fuzzed";
size_t refused, resumed;

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "a checkpoint %s\n", what);
  std::abort();
}

// The trainer's own model would take a thousand times as long, in the same code.
template <class T>
struct SmallModel {
  Random random;
  Parameter<T> first{1, 3, 0, 1, random}, second{2, 2, 0, 1, random};
};

// Calls body(state) with a new state.
template <class Body>
void WithState(const Recipe& recipe, const Body& body) {
  WithDtype(recipe.dtype, [&](auto zero, const char* /*name*/) {
    using T = decltype(zero);
    SmallModel<T> model;
    State<T> state(nullptr, {&model.first, &model.second}, recipe);
    body(state);
  });
}

template <class T>
std::string Saved(Recipe recipe, State<T>& state) {
  Archive archive;
  recipe.Transfer(archive);
  state.Transfer(archive);
  return archive.File();
}

std::string ValidFile(unsigned seed) {
  Recipe recipe;
  recipe.dtype = SOFTHALF_BF16 + static_cast<int>(seed % 3);
  recipe.update = static_cast<int>(seed / 3 % (recipe.dtype == SOFTHALF_FP32 ? 2 : 4));
  recipe.keeps_tiny = seed % 5 == 0;
  std::string file;
  WithState(recipe, [&](auto& state) { file = Saved(recipe, state); });
  return file;
}

void RequireCommandLineFor(const Recipe& recipe) {
  const char* const dtypes[] = {"bf16", "fp16", "fp32"};
  const char* const updates[] = {"stochastic", "nearest", "kahan", "master"};
  Require(recipe.dtype >= SOFTHALF_BF16 && recipe.dtype <= SOFTHALF_FP32, "gave no dtype");
  Require(recipe.update >= 0 && recipe.update <= SOFTHALF_UPDATE_MASTER, "gave no update");
  char rate[40];
  std::snprintf(rate, sizeof rate, "--lr=%a", recipe.learning_rate);
  std::string words[] = {"", std::string("--dtype=") + dtypes[recipe.dtype - SOFTHALF_BF16],
                         std::string("--update=") + updates[recipe.update],
                         "--batch=" + std::to_string(recipe.batch), rate};
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  ParseOptions(static_cast<int>(argv.size()), argv.data(), {});  // throws what nobody catches
}

void Resume(const std::string& file) {
  Archive archive = Archive::Parse(file, kPath);
  Recipe recipe;
  recipe.Transfer(archive);
  RequireCommandLineFor(recipe);
  WithState(recipe, [&](auto& state) {
    state.Resume(archive);
    Require(Saved(recipe, state) == file, "was saved with other bytes");
    Require(state.optimizer.loss_scale() >= 1, "gave a loss scale below 1");
    state.optimizer.Step();
  });
}

void Report() {
  std::fprintf(stderr, "%zu checkpoints were refused, and %zu resumed\n", refused, resumed);
  if (refused + resumed >= 1000 && (refused == 0 || resumed < refused / 20)) std::_Exit(1);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) { return std::atexit(Report); }

// Most changes are to the body, and then the header gets the right size and checksum.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t count, size_t capacity,
                                          unsigned seed) {
  constexpr size_t kHeader = Archive::kHeaderBytes;
  if (seed % 16 == 0) return LLVMFuzzerMutate(bytes, count, capacity);
  std::string file;
  if (seed % 16 == 1 || count <= kHeader) {
    file = ValidFile(seed / 16);
  } else {
    const size_t body = count - kHeader, room = seed % 2 == 0 ? capacity - kHeader : body;
    const size_t size = LLVMFuzzerMutate(bytes + kHeader, body, room);
    file = Archive(std::string(bytes + kHeader, bytes + kHeader + size)).File();
  }
  return file.copy(reinterpret_cast<char*>(bytes), capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  try {
    Resume(std::string(bytes, bytes + count));
    ++resumed;
  } catch (const std::runtime_error& error) {
    Require(std::strstr(error.what(), kPath) != nullptr, error.what());
    ++refused;
  }
  return 0;
}
