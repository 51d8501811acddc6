// The models of softhalf-train and softhalf-cnn, written for a Machine. Each ends with the same
// weights as that program, in bf16.
#ifndef SOFTHALF_EXAMPLES_GPU_MODELS_H_
#define SOFTHALF_EXAMPLES_GPU_MODELS_H_

#include <memory>
#include <string>

#include "machine.h"

class Trainee {
 public:
  Trainee() = default;
  Trainee(const Trainee&) = delete;
  Trainee& operator=(const Trainee&) = delete;
  virtual ~Trainee() = default;

  // Steps count from 1. Returns the loss.
  virtual float Step(uint64_t step) = 0;
  // Of the weights, as the CPU's program prints it.
  virtual std::string Digest() const = 0;
};

std::unique_ptr<Trainee> NewTransformer(Machine& machine, size_t batch_size);
std::unique_ptr<Trainee> NewCnn(Machine& machine);

inline std::string Hex(uint64_t number, size_t digits) {
  std::string text(digits, '0');
  for (; digits > 0; number >>= 4) text[--digits] = "0123456789abcdef"[number & 15];
  return text;
}

#endif  // SOFTHALF_EXAMPLES_GPU_MODELS_H_
