#include "text.h"

#include <cstdio>

namespace {

// The length of the printable UTF-8 character at `at`, or 0.
size_t CharacterLength(const std::string& bytes, size_t at) {
  const auto first = static_cast<unsigned char>(bytes[at]);
  if (first < 0x80)
    return (first >= ' ' && first != 0x7F) || first == '\n' || first == '\t' ? 1 : 0;
  size_t length = 0;
  while (((first << length) & 0x80) != 0) ++length;
  if (length < 2 || length > 4 || at + length > bytes.size()) return 0;
  unsigned code = first & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(bytes[at + i]);
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  constexpr unsigned kLeast[] = {0xA0, 0x800, 0x10000};  // below are controls and overlong forms
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeast[length - 2] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

std::string SampleText() {
  return
#include "sample.inc"
      ;
}

std::string Printable(const std::string& bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size();) {
    const size_t length = CharacterLength(bytes, at);
    if (length > 0) {
      text.append(bytes, at, length);
    } else if (bytes[at] != '\0' && bytes[at] != '\r') {
      char escape[5];
      std::snprintf(escape, sizeof escape, "\\x%02X", static_cast<unsigned char>(bytes[at]));
      text += escape;
    }
    at += length > 0 ? length : 1;
  }
  return text;
}
