#include "../../ports/opencl/api.h"

#include <clblast.h>

#include <sstream>
#include <stdexcept>

#include "peer.h"
#include "softhalf/opencl.h"

namespace bench {
namespace {

using Settings = std::unordered_map<std::string, size_t>;

// CLBlast's database has no entry for PoCL. These are the best settings that a search found for it.
constexpr char kTunedForCpus[] =
    "GEMMK=0 KREG=1 KWG=32 KWI=8 MDIMA=1 MDIMC=1 MWG=32 NDIMB=1 NDIMC=1 NWG=8 SA=0 SB=0 STRM=0 "
    "STRN=0 VWM=16 VWN=8";

void Require(clblast::StatusCode code) {
  if (code != clblast::StatusCode::kSuccess)
    throw std::runtime_error("CLBlast gave status " + std::to_string(static_cast<int>(code)));
}

// From NAME=VALUE pairs, as clblast_tuner_xgemm prints them.
Settings Parse(const char* text) {
  Settings settings;
  std::istringstream words(text);
  for (std::string name; std::getline(words >> std::ws, name, '=');) words >> settings[name];
  return settings;
}

struct Blas {
  std::vector<Contender> operator()(const Product& product, void* a, void* b, void* c) const {
    using clblast::Layout, clblast::Transpose;
    auto *const x = static_cast<cl_mem>(a), *const w = static_cast<cl_mem>(b),
                *const y = static_cast<cl_mem>(c);
    const size_t m = product.m, n = product.n, k = product.k,
                 pitch = product.b_is_transposed ? k : n;
    const Transpose b_order = product.b_is_transposed ? Transpose::kYes : Transpose::kNo;
    std::vector<Contender> contenders;
    if (m == 1) {
      const Transpose order = product.b_is_transposed ? Transpose::kNo : Transpose::kYes;
      contenders.push_back({"sgemv", [=, queue = queue]() mutable {
                              Require(clblast::Gemv(Layout::kRowMajor, order, n * k / pitch, pitch,
                                                    1.0f, w, 0, pitch, x, 0, 1, 0.0f, y, 0, 1,
                                                    &queue));
                            }});
      return contenders;
    }
    for (const auto& [name, settings] : setups) {
      // Changing settings and allocating both stay out of the peer's time, as far as they can.
      const auto apply = [device = device, chosen = &settings] {
        static const Settings* current = nullptr;
        if (current != chosen)
          Require(
              clblast::OverrideParameters(device, "Xgemm", clblast::Precision::kSingle, *chosen));
        current = chosen;
      };
      apply();
      size_t bytes = 0;
      cl_command_queue own = queue;
      Require(clblast::GemmTempBufferSize<float>(Layout::kRowMajor, Transpose::kNo, b_order, m, n,
                                                 k, 0, k, 0, pitch, 0, n, &own, bytes));
      const std::shared_ptr<_cl_mem> workspace(
          clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + 1, nullptr, nullptr),
          clReleaseMemObject);
      contenders.push_back({name, [=]() mutable {
                              apply();
                              Require(clblast::Gemm(Layout::kRowMajor, Transpose::kNo, b_order, m,
                                                    n, k, 1.0f, x, 0, k, w, 0, pitch, 0.0f, y, 0, n,
                                                    &own, nullptr, workspace.get()));
                            }});
    }
    return contenders;
  }

  cl_context context;
  cl_device_id device;
  cl_command_queue queue;  // the handle keeps these alive
  std::vector<std::pair<std::string, Settings>> setups;
};

}  // namespace

Peer OpenPeer(size_t device) {
  using softhalf::opencl::Query;
  Peer peer = {devices::Open("opencl:" + std::to_string(device)), {}};
  Blas blas = {nullptr, nullptr, softhalf_opencl_queue(peer.gpu.get()), {{"sgemm", {}}}};
  Query(blas.context, clGetCommandQueueInfo, blas.queue, CL_QUEUE_CONTEXT);
  Query(blas.device, clGetCommandQueueInfo, blas.queue, CL_QUEUE_DEVICE);
  Require(clblast::RetrieveParameters(blas.device, "Xgemm", clblast::Precision::kSingle,
                                      blas.setups[0].second));
  const char* tuned = std::getenv("SOFTHALF_CLBLAST_SETTINGS");
  if (tuned == nullptr && softhalf_gpu_describe(peer.gpu.get())->is_cpu != 0) tuned = kTunedForCpus;
  if (tuned != nullptr) blas.setups.emplace_back("tuned", Parse(tuned));
  peer.contenders = blas;
  return peer;
}

}  // namespace bench
