// Arbitrary calls of each operation, each checked against the reference loops. The API's fuzzer
// and all of tests/properties/ are made of these.
//
// A call passes if it is refused and has written nothing, or if its outputs equal the reference's
// and it has written nothing else. One whose arguments were not spoiled must not be refused.
#ifndef SOFTHALF_TESTS_HARNESS_CALLS_H_
#define SOFTHALF_TESTS_HARNESS_CALLS_H_

#include <functional>
#include <vector>

#include "harness/choices.h"
#include "softhalf/gpu.h"
#include "softhalf/softhalf.h"

namespace calls {

struct Settings {
  bool spoil = false;     // damage the arguments, the context or the places of the buffers
  bool mistake = false;   // break one rule that all calls share, and expect just its refusal
  bool thorough = false;  // now and then, sizes for which the reference takes long
  bool large = false;     // enough work for several tasks, and threads to run them
  bool small = false;     // little enough work for a simulated device
  bool far = false;       // one operand spans over 2^32 elements, or more than the address space
  bool hostile = false;   // the caller and the threads of its hook are in an unusual mode
  softhalf_pool* pool = nullptr;  // takes the place of the hook, which runs tasks one by one
  softhalf_gpu* gpu = nullptr;    // runs the call
  bool gpu_flushes = false;       // so it is held to the reference only inside the normal range
  size_t compute_units = 0;       // if given, sizes that suit the kernels of such a device
  // The call is made at each of these, which then share the cost of its data and its reference.
  std::vector<const char*> levels;
};

struct Outcome {
  const char* fault = nullptr;  // null if the call passed
  softhalf_status status = {};
  bool compared = false;  // it was accepted, and did not leave the range of a flushing GPU
  bool shared = false;    // it ran several tasks
  bool has_strides = false;
  bool stretched = false;  // Settings::far found a stride to stretch
};

class Trial;

struct Operation {
  const char *name, *file;  // the file of its description
  bool has_gpu;
  int trials;
  std::function<void(Trial&)> call;
};

// All that are described.
std::vector<Operation>& Operations();

// Prints the details of a fault. Threads may run trials at once, unless they are far.
Outcome Try(const Operation& operation, const Settings& settings, Choices& choices);

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_CALLS_H_
