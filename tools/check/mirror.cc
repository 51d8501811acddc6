#include "mirror.h"

#include "devices.h"

namespace check {

Mirror::~Mirror() {
  for (const Twin& twin : twins_) softhalf_gpu_free(gpu_, twin.buffer);
  current = nullptr;
}

void Mirror::Hold(char* start, size_t bytes, const size_t* used) {
  if (bytes == 0) return;
  const size_t lead = reinterpret_cast<uintptr_t>(start) % 16;  // so that alignments agree
  softhalf_gpu_buffer buffer = {};
  devices::Require(softhalf_gpu_allocate(gpu_, lead + bytes, &buffer), gpu_);
  twins_.push_back({start, bytes, used, softhalf_gpu_at(buffer.memory, lead), 0});
}

softhalf_gpu_buffer Mirror::BufferAt(const void* address) const {
  for (const Twin& twin : twins_) {
    const size_t at =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(twin.start);
    if (at <= twin.bytes) return softhalf_gpu_at(twin.buffer.memory, twin.buffer.offset + at);
  }
  return {};
}

void Mirror::Upload() {
  for (Twin& twin : twins_) {
    const size_t bytes = twin.used != nullptr ? *twin.used : twin.bytes;
    // From the start of the buffer: Oclgrind takes any other upload for uninitialised memory.
    const size_t lead = twin.buffer.offset;
    if (copies_ || bytes != twin.copied) {
      devices::Require(softhalf_gpu_upload(gpu_, twin.start - lead, lead + bytes,
                                           softhalf_gpu_at(twin.buffer.memory, 0)),
                       gpu_);
    }
    twin.copied = bytes;
  }
}

softhalf_status Mirror::Finish(softhalf_status enqueued) {
  if (!copies_) return enqueued;
  for (const Twin& twin : twins_)
    devices::Require(softhalf_gpu_download(gpu_, twin.buffer, twin.copied, twin.start), gpu_);
  const softhalf_status finished = softhalf_gpu_finish(gpu_);
  return enqueued.code != SOFTHALF_OK ? enqueued : finished;
}

void Mirror::Wait() { devices::Require(softhalf_gpu_finish(gpu_), gpu_); }

}  // namespace check
