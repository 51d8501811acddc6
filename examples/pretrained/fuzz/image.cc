// libFuzzer target: a JPEG or PNG file. It is refused with a message, or gives RGB pixels. It
// starts from the files in seeds/image, since the decoders are not instrumented.
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <cstring>

#include "classify/decode.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t count, size_t capacity);

// A PNG's chunks get their checksums, or few mutants would be decoded.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t count, size_t capacity, unsigned) {
  count = LLVMFuzzerMutate(bytes, count, capacity);
  for (size_t at = 8; at + 12 <= count && bytes[0] == 0x89;) {
    const uint32_t length = bytes[at + 2] << 8 | bytes[at + 3];
    if (at + 12 + length > count) break;
    const uint32_t checksum =
        __builtin_bswap32(static_cast<uint32_t>(crc32(0, bytes + at + 4, length + 4)));
    std::memcpy(bytes + at + 8 + length, &checksum, sizeof checksum);
    at += 12 + length;
  }
  return count;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  constexpr size_t kMostPixels = 10'000;  // for speed
  int verdict = 0;
  const int file = memfd_create("image", 0);
  if (write(file, bytes, count) != static_cast<ssize_t>(count)) std::abort();
  try {
    const auto pixels = Decode("/proc/self/fd/" + std::to_string(file), kMostPixels);
    if (pixels.size(1) != 3 || pixels.size(2) * pixels.size(3) > kMostPixels) std::abort();
  } catch (const std::runtime_error& refusal) {
    if (std::strstr(refusal.what(), "cannot be opened") != nullptr) std::abort();
    verdict = -1;  // keeps it out of the corpus
  }
  close(file);
  return verdict;
}
