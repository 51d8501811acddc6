// Exactly, for work on each element of a span, which may be in place. See loops/slow_path.h.
#ifndef SOFTHALF_LOOPS_SLOW_SPANS_H_
#define SOFTHALF_LOOPS_SLOW_SPANS_H_

#include "loops/slow_path.h"
#include "loops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {

// A piece that trips is tried again in short ones, so that the twin gets little but what it must.
constexpr size_t kLongPiece = 4096, kShortPiece = 64;
constexpr size_t kPieceMultiple = 256;  // so that long pieces hold whole blocks of any kernel
constexpr size_t kBackupBytes = 8192;

// The index of a span's first element, for a function that needs to know it.
struct Position {
  size_t index;
};

namespace slow_spans {

// An argument, from element `index` on.
template <class Other>
SOFTHALF_INLINE const Other& From(const Other& other, size_t /*index*/) {
  return other;  // NOLINT(bugprone-return-const-ref-from-parameter): used only as an argument
}
SOFTHALF_INLINE Source From(Source x, size_t index) {
  x.data = static_cast<const char*>(x.data) + index * softhalf_dtype_size(x.dtype);
  return x;
}
SOFTHALF_INLINE Target From(Target y, size_t index) {
  y.data = static_cast<char*>(y.data) + index * softhalf_dtype_size(y.dtype);
  return y;
}
SOFTHALF_INLINE Position From(Position at, size_t index) { return {at.index + index}; }

template <class Other>
SOFTHALF_INLINE bool Reads(const Other& /*other*/, const void* /*data*/) {
  return false;
}
SOFTHALF_INLINE bool Reads(const Source& x, const void* data) { return x.data == data; }

// The bytes of one element of an argument, if that is a Target which the function also reads.
template <class Other, class... Args>
SOFTHALF_INLINE size_t BytesToKeep(const Other& /*other*/, const Args&... /*args*/) {
  return 0;
}
template <class... Args>
SOFTHALF_INLINE size_t BytesToKeep(const Target& y, const Args&... args) {
  const bool is_read = (y.flags & SOFTHALF_ACCUMULATE) != 0 || (Reads(args, y.data) || ...);
  return is_read && y.data != nullptr ? SizeOf(y.dtype) : 0;
}

template <class Other>
SOFTHALF_INLINE void* DataOf(const Other& /*other*/) {
  return nullptr;
}
SOFTHALF_INLINE void* DataOf(const Target& y) { return y.data; }

// Runs a piece on vectors. If that trips, it returns false with the function's inputs as they were.
template <auto kFunction, class... Args>
SOFTHALF_INLINE bool TryPiece(char* backup, size_t count, const Args&... args) {
  const auto for_each_kept = [&](const auto& copy) SOFTHALF_INLINE_LAMBDA {
    char* at = backup;
    const auto visit = [&](void* data, size_t bytes) SOFTHALF_INLINE_LAMBDA {
      if (bytes > 0) copy(data, at, bytes);
      at += bytes;
    };
    if (backup != nullptr) (visit(DataOf(args), count * BytesToKeep(args, args...)), ...);
  };
  for_each_kept([](void* data, char* kept, size_t bytes) { CopyBytes(data, kept, bytes); });
  const Watch watch(true);
  Opaque<kFunction>()(args..., count);
  if (HWY_LIKELY(!watch.Tripped())) return true;
  for_each_kept([](void* data, char* kept, size_t bytes) { CopyBytes(kept, data, bytes); });
  return false;
}

// For a piece that has tripped.
template <auto kFunction, class... Args>
SOFTHALF_NOINLINE void RedoPiece(char* backup, size_t unit, size_t count, Args... args) {
  const size_t piece = RoundUp(kShortPiece, unit);
  for (size_t i = 0; i < count; i += piece) {
    const size_t width = Min(count - i, piece);
    if (count <= piece || !TryPiece<kFunction>(backup, width, From(args, i)...))
      Twin<kFunction>::Get()(From(args, i)..., width);
  }
}

template <auto kFunction, class... Args>
SOFTHALF_INLINE void RunPiece(char* backup, size_t unit, size_t count, const Args&... args) {
  if (!TryPiece<kFunction>(backup, count, args...))
    RedoPiece<kFunction>(backup, unit, count, args...);
}

template <auto kFunction, class... Args>
SOFTHALF_NOINLINE void RunPieces(size_t kept_bytes, size_t unit, size_t count, Args... args) {
  alignas(kCacheLine) char memory[kBackupBytes];
  char* const backup = kept_bytes > 0 ? memory : nullptr;
  // Most rows are one piece, and are spared the divisions, which ARMv7 does in software.
  if (count <= kLongPiece && count * kept_bytes <= kBackupBytes)
    return RunPiece<kFunction>(backup, unit, count, args...);
  const size_t most = kept_bytes > 0 ? kBackupBytes / kept_bytes : Max(kLongPiece, unit);
  const size_t piece = RoundDown(most, unit == 1 ? kPieceMultiple : unit);
  if (piece == 0) return Twin<kFunction>::Get()(args..., count);
  for (size_t i = 0; i < count; i += piece)
    RunPiece<kFunction>(backup, unit, Min(count - i, piece), From(args, i)...);
}

}  // namespace slow_spans

// Calls function(args..., count), or the same for pieces of the span that are multiples of `unit`.
// Each Source, Target and Position among the arguments moves along with the pieces. A Target is
// backed up if it is also a Source, or has SOFTHALF_ACCUMULATE.
template <auto kFunction, class... Args>
SOFTHALF_INLINE void ExactlyInUnits([[maybe_unused]] size_t unit, size_t count,
                                    const Args&... args) {
  static_assert(Twin<kFunction>::kIsLinked, "needs SOFTHALF_TWIN");
  if constexpr (!kVectorsFlush) {
    kFunction(args..., count);
  } else {
    const size_t kept_bytes = (slow_spans::BytesToKeep(args, args...) + ...);
    if (kept_bytes == 0 && count <= kLongPiece)
      return slow_spans::RunPiece<kFunction>(nullptr, unit, count, args...);
    slow_spans::RunPieces<kFunction>(kept_bytes, unit, count, args...);
  }
}

template <auto kFunction, class... Args>
SOFTHALF_INLINE void ExactlyOverSpan(size_t count, const Args&... args) {
  ExactlyInUnits<kFunction>(1, count, args...);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_SLOW_SPANS_H_
