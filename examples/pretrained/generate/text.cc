#include "text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "common.h"

namespace {

const uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

}  // namespace

std::vector<std::string_view> Characters(std::string_view text) {
  std::vector<std::string_view> characters;
  for (int32_t code_point = 0; !text.empty(); text.remove_prefix(characters.back().size())) {
    const auto length = utf8proc_iterate(Bytes(text), text.size(), &code_point);
    Require(length > 0, "the text is not UTF-8");
    characters.push_back(text.substr(0, length));
  }
  return characters;
}

std::string Character(int code_point) {
  uint8_t bytes[4];
  return {bytes, bytes + utf8proc_encode_char(code_point, bytes)};
}

std::string ToNfc(std::string_view text) {
  uint8_t* composed = nullptr;
  const auto length =
      utf8proc_map(Bytes(text), text.size(), &composed,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(composed, std::free);
  if (length < 0) throw std::runtime_error(utf8proc_errmsg(length));
  return {composed, composed + length};
}

std::string Replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size()))
    result.append(text.substr(0, at)).append(to);
  return result.append(text);
}

std::function<Words(std::string_view)> Splitter(const std::string& pattern) {
  // PCRE2's own \s also takes U+180E, which Hugging Face's does not.
  const std::string exact =
      Replaced(Replaced(pattern, "\\s", "\\p{White_Space}"), "\\S", "\\P{White_Space}");
  // \C matches one byte, and so could cut a character in two.
  const uint32_t flags = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  size_t offset = 0;
  const std::shared_ptr<pcre2_code> code(
      pcre2_compile(Bytes(exact), exact.size(), flags, &error, &offset, nullptr), pcre2_code_free);
  Require(code != nullptr, "the pattern " + pattern + " is not supported");
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                pcre2_match_data_free);
  return [code, match](std::string_view text) {
    Words words;
    for (size_t done = 0; done < text.size();) {
      const int found = pcre2_match(code.get(), Bytes(text), text.size(), done,
                                    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
      Require(found >= PCRE2_ERROR_NOMATCH, "the text is too hard for the tokenizer's pattern");
      const size_t* span = pcre2_get_ovector_pointer(match.get());
      for (const size_t end :
           {found < 0 ? text.size() : span[0], found < 0 ? text.size() : span[1]}) {
        if (end > done) words.emplace_back(text.substr(done, end - done));
        done = end;
      }
    }
    return words;
  };
}
