// Runs calls with the CPU's parameters on a GPU. Their memory has a twin on the device, which each
// call copies there and back.
#ifndef SOFTHALF_TOOLS_CHECK_MIRROR_H_
#define SOFTHALF_TOOLS_CHECK_MIRROR_H_

#include <type_traits>
#include <vector>

#include "softhalf/gpu.h"

namespace check {

// A failure to allocate or to copy throws std::runtime_error.
class Mirror {
 public:
  static inline Mirror* current = nullptr;  // the one that lives

  explicit Mirror(softhalf_gpu* gpu) : gpu_(gpu) { current = this; }
  ~Mirror();
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  // Gives memory a twin, which ends where it does. With `used`, only that many bytes are copied.
  // It must be readable from the multiple of 16 before `start`.
  void Hold(char* start, size_t bytes, const size_t* used = nullptr);

  // For timing: from now on a call only enqueues its work, unless more bytes are in use.
  void StopCopying() { copies_ = false; }
  void Wait();

  // Passes each address as the same place in its twin.
  template <class... Parameters, class... Arguments>
  softhalf_status Call(softhalf_status (*function)(softhalf_gpu*, Parameters...),
                       Arguments... arguments) {
    Upload();
    return Finish(function(gpu_, Pass<Parameters>(arguments)...));
  }

 private:
  struct Twin {
    char* start;
    size_t bytes;
    const size_t* used;
    softhalf_gpu_buffer buffer;
    size_t copied;
  };

  template <class Parameter, class Argument>
  Parameter Pass(Argument argument) const {
    if constexpr (std::is_same_v<Parameter, softhalf_gpu_buffer>) {
      return BufferAt(argument);
    } else {
      return argument;
    }
  }

  softhalf_gpu_buffer BufferAt(const void* address) const;
  void Upload();
  softhalf_status Finish(softhalf_status enqueued);

  softhalf_gpu* gpu_;
  std::vector<Twin> twins_;
  bool copies_ = true;
};

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_MIRROR_H_
