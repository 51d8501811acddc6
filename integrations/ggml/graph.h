// Running a graph.
#ifndef SOFTHALF_GGML_GRAPH_H_
#define SOFTHALF_GGML_GRAPH_H_

#include "stream.h"

namespace softhalf::ggml {

// What the host may set between graphs.
struct Settings {
  int threads = GGML_DEFAULT_N_THREADS;
  ggml_abort_callback should_abort = nullptr;  // asked before each node, on the calling thread
  void* abort_data = nullptr;
};

// Stops at the first node that fails, and tells the host's log why.
ggml_status ComputeGraph(Stream& stream, const Settings& settings, const ggml_cgraph& graph);

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_GRAPH_H_
