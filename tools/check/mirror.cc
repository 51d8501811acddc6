#include "mirror.h"

#include "devices.h"

namespace check {

template <class... Parameters, class... Arguments>
softhalf_status Mirror::Call(softhalf_status (*function)(softhalf_gpu*, Parameters...),
                             Arguments... arguments) {
  const auto pass = [&](auto argument, auto parameter) {
    if constexpr (std::is_same_v<decltype(parameter), softhalf_gpu_buffer>) {
      if (argument == nullptr) return softhalf_gpu_buffer{};
      return softhalf_gpu_at(twin_.memory,
                             reinterpret_cast<const char*>(argument) - memory_.data());
    } else {
      return argument;
    }
  };
  const size_t bytes = trial_.has_value() ? trial_->used_bytes() : 0;
  if (copies_ || bytes != copied_bytes_)
    devices::Require(softhalf_gpu_upload(gpu_, memory_.data(), bytes, twin_), gpu_);
  copied_bytes_ = bytes;
  devices::Require(function(gpu_, pass(arguments, Parameters{})...), gpu_);
  if (!copies_) return {SOFTHALF_OK, "ok"};
  devices::Require(softhalf_gpu_download(gpu_, twin_, bytes, memory_.data()), gpu_);
  return softhalf_gpu_finish(gpu_);
}

namespace {

template <auto kFunction, class... Arguments>
softhalf_status Mirrored(const softhalf_context* context, Arguments... arguments) {
  return static_cast<Mirror*>(context->pool)->Call(kFunction, arguments...);
}

#define SOFTHALF_MIRRORED(name) Mirrored<softhalf_gpu_##name>,
constexpr Operations kOnDevice = {SOFTHALF_FOR_EACH_OPERATION(SOFTHALF_MIRRORED) false};

}  // namespace

Mirror::Mirror(softhalf_gpu* gpu, size_t bytes) : gpu_(gpu), memory_(bytes) {
  context_.pool = this;
  devices::Require(softhalf_gpu_allocate(gpu, bytes, &twin_), gpu);
}

Trial& Mirror::NewTrial() {
  return trial_.emplace(&context_, nullptr, memory_.data(), memory_.size(), kOnDevice);
}

void Mirror::Wait() { devices::Require(softhalf_gpu_finish(gpu_), gpu_); }

}  // namespace check
