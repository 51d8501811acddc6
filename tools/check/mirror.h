// Trials on a GPU. Their memory has a twin on the device, which each call copies there and back.
#ifndef SOFTHALF_TOOLS_CHECK_MIRROR_H_
#define SOFTHALF_TOOLS_CHECK_MIRROR_H_

#include <optional>
#include <vector>

#include "softhalf/gpu.h"
#include "trial.h"

namespace check {

// A failure of the device throws std::runtime_error, also from inside a trial.
class Mirror {
 public:
  Mirror(softhalf_gpu* gpu, size_t bytes);
  ~Mirror() { softhalf_gpu_free(gpu_, twin_); }
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  // Ends the one before.
  Trial& NewTrial();

  // For timing: from now on a call only enqueues its work, unless the trial has new tensors.
  void StopCopying() { copies_ = false; }
  void Wait();

  // Passes each address as the same place in the twin.
  template <class... Parameters, class... Arguments>
  softhalf_status Call(softhalf_status (*function)(softhalf_gpu*, Parameters...),
                       Arguments... arguments);

 private:
  softhalf_gpu* gpu_;
  std::vector<char> memory_;
  softhalf_gpu_buffer twin_ = {};
  softhalf_context context_ = softhalf_context_defaults();  // its pool is this
  std::optional<Trial> trial_;
  bool copies_ = true;
  size_t copied_bytes_ = 0;
};

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_MIRROR_H_
