// Which of the port's own kernels have run, for entries_test.cc.
#ifndef ODD_PORT_ENTRIES_H_
#define ODD_PORT_ENTRIES_H_

namespace softhalf {

enum Entry {
  kLoadBf16,
  kNarrowBf16,
  kWidenFp16,
  kNarrowFp16,
  kMicrokernel,
  kBf16Microkernel,
  kFp16Microkernel,
  kGemv,
  kMatmul,
  kDotKeys,
  kAddWeightedRows,
  kEntryCount
};

inline bool has_run[kEntryCount];

static inline void Note(Entry entry) { __atomic_store_n(&has_run[entry], true, __ATOMIC_RELAXED); }

}  // namespace softhalf

#endif  // ODD_PORT_ENTRIES_H_
