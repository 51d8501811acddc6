#include "host.h"

#include <dlfcn.h>

#include <cstddef>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "operations.h"

namespace softhalf::ggml {

Host host;

namespace {

void* FindFunction(void* library, const char* name) {
  if (void* const function = dlsym(library, name)) return function;
  throw std::runtime_error(std::string("the host does not export ") + name +
                           ": its ggml is too old, or was built without BUILD_SHARED_LIBS=ON");
}

Host FindHost(const void* caller) {
  Dl_info object;
  void* library = nullptr;
  if (dladdr(caller, &object) != 0) library = dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) library = RTLD_DEFAULT;  // the caller is the program itself
  Host found;
#define SOFTHALF_GGML_FIND(name) \
  found.name = reinterpret_cast<decltype(found.name)>(FindFunction(library, #name));
  SOFTHALF_GGML_HOST_FUNCTIONS(SOFTHALF_GGML_FIND)
#undef SOFTHALF_GGML_FIND
  return found;
}

[[noreturn]] void Refuse(const Host& found, const std::string& difference) {
  throw std::runtime_error(
      std::string("the host has ggml ") + found.ggml_version() +
      ", and this library was built for another: " + difference +
      ". Build it again, with SOFTHALF_GGML_SOURCE set to the host's own ggml");
}

// The host's tables of names have no bounds. So this searches each from its start, and stops at the
// name, which every ggml with the functions above has.
template <class Enum>
void CompareNumber(const Host& found, const char* (*name_of)(Enum), int number,
                   const std::string& name) {
  int hosts = 0;
  while (hosts <= number && name != name_of(static_cast<Enum>(hosts))) ++hosts;
  if (hosts != number) Refuse(found, name + " has another number");
}

void CompareNumbers(const Host& found) {
  for (const Operation& operation : Operations()) {
    CompareNumber(found, found.ggml_op_name, operation.op, operation.name);
    if (operation.op == GGML_OP_UNARY)
      CompareNumber(found, found.ggml_unary_op_name, operation.variant, operation.variant_name);
    if (operation.op == GGML_OP_GLU)
      CompareNumber(found, found.ggml_glu_op_name, operation.variant, operation.variant_name);
  }
}

// Where the host's `getter` believes a pointer to lie in its struct. It is handed one in which each
// word holds its own index.
template <class Pointer, class Struct>
size_t OffsetReadBy(Pointer (*getter)(Struct*)) {
  std::vector<uintptr_t> words(4 * sizeof(Struct) / sizeof(uintptr_t));
  std::iota(words.begin(), words.end(), 0);
  const Pointer index = getter(reinterpret_cast<Struct*>(words.data()));
  return reinterpret_cast<uintptr_t>(index) * sizeof(uintptr_t);
}

// Each of these members follows its struct's table of functions, and so moves if that changes.
void CompareStructs(const Host& found) {
  if (OffsetReadBy(found.ggml_backend_get_device) != offsetof(ggml_backend, device))
    Refuse(found, "struct ggml_backend differs");
  if (OffsetReadBy(found.ggml_backend_dev_backend_reg) != offsetof(ggml_backend_device, reg))
    Refuse(found, "struct ggml_backend_device differs");
  const ggml_tensor tensor = {};
  if (found.ggml_get_name(&tensor) != tensor.name) Refuse(found, "struct ggml_tensor differs");
}

// Has the host build a small graph, and reads it back. No pointer is followed out of the arena.
void CompareGraphs(const Host& found) {
  constexpr size_t kArenaBytes = 16 << 10, kNodes = 4;
  struct alignas(GGML_MEM_ALIGN) Arena {
    char bytes[kArenaBytes];
  };
  const auto arena = std::make_unique<Arena>();
  const auto is_inside = [&arena](const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(arena.get()) <
           kArenaBytes / 2;
  };
  const std::unique_ptr<ggml_context, decltype(found.ggml_free)> context(
      found.ggml_init({kArenaBytes, arena.get(), true}), found.ggml_free);
  ggml_tensor* const x = found.ggml_new_tensor_1d(context.get(), GGML_TYPE_F32, 1);
  ggml_tensor* const twice = found.ggml_add(context.get(), x, x);
  ggml_cgraph* const graph = found.ggml_new_graph_custom(context.get(), kNodes, false);
  found.ggml_build_forward_expand(graph, found.ggml_add(context.get(), twice, twice));
  const ggml_hash_set& visited = graph->visited_hash_set;
  const bool is_same = graph->n_nodes == 2 && is_inside(static_cast<const void*>(graph->nodes)) &&
                       is_inside(graph->use_counts) && is_inside(visited.used) &&
                       is_inside(static_cast<const void*>(visited.keys)) && visited.size > 0 &&
                       visited.size < 16 * kNodes && graph->nodes[0] == twice &&
                       IsSelected(*twice) && ggml_node_has_n_uses(graph, 0, 2);
  if (!is_same) Refuse(found, "its graphs differ");
}

}  // namespace

void AttachToHost(const void* caller) {
  const Host found = FindHost(caller);
  CompareNumbers(found);
  CompareStructs(found);
  CompareGraphs(found);
  host = found;
}

}  // namespace softhalf::ggml
