#include "peers.h"

#if SOFTHALF_HAVE_OPENBLAS
#include <cblas.h>
#endif

namespace bench {
namespace {

#if SOFTHALF_HAVE_OPENBLAS
void OpenBlasMultiply(const GemmShape& shape, const float* a, const float* b, float* c) {
  const auto m = static_cast<blasint>(shape.m);
  const auto n = static_cast<blasint>(shape.n);
  const auto k = static_cast<blasint>(shape.k);
  if (m == 1 && shape.transposed_b) {
    cblas_sgemv(CblasRowMajor, CblasNoTrans, n, k, 1, b, k, a, 1, 0, c, 1);
  } else if (m == 1) {
    cblas_sgemv(CblasRowMajor, CblasTrans, k, n, 1, b, n, a, 1, 0, c, 1);
  } else {
    cblas_sgemm(CblasRowMajor, shape.transposed_a ? CblasTrans : CblasNoTrans,
                shape.transposed_b ? CblasTrans : CblasNoTrans, m, n, k, 1, a,
                shape.transposed_a ? m : k, b, shape.transposed_b ? k : n, 0, c, n);
  }
}
#endif

std::vector<GemmPeer> FindPeers() {
  std::vector<GemmPeer> peers;
#if SOFTHALF_HAVE_OPENBLAS
  openblas_set_num_threads(1);
  peers.push_back({"OpenBLAS", openblas_get_config(), OpenBlasMultiply});
#endif
  return peers;
}

}  // namespace

const std::vector<GemmPeer>& GemmPeers() {
  static const std::vector<GemmPeer> peers = FindPeers();
  return peers;
}

}  // namespace bench
