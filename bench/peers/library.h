// Peers are loaded at run time: none is needed to build the benchmark, and several can export the
// same names.
#ifndef SOFTHALF_BENCH_PEERS_LIBRARY_H_
#define SOFTHALF_BENCH_PEERS_LIBRARY_H_

#include <string>
#include <vector>

namespace bench {

// Installation prefixes, whose lib/ is searched before the system's folders.
std::vector<std::string>& PeerPrefixes();

// Prints a peer's version and set-up, and records them in the JSON output.
void Announce(const std::string& name, const std::string& description);

class Library {
 public:
  enum Scope {
    kPrivate,
    kGlobal,  // libraries that it loads see its symbols
    kCopy,    // a further copy, with a state of its own
  };

  explicit Library(const std::string& file, Scope scope = kPrivate);

  explicit operator bool() const { return handle_ != nullptr; }
  // Empty for a library of the system.
  const std::string& prefix() const { return prefix_; }

  // Ends the program if there is no such function.
  template <class Signature>
  Signature* Get(const char* name) const {
    return reinterpret_cast<Signature*>(Find(name));
  }

 private:
  void* Find(const char* name) const;

  void* handle_ = nullptr;
  std::string prefix_;
};

}  // namespace bench

#endif  // SOFTHALF_BENCH_PEERS_LIBRARY_H_
