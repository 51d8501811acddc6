// Operations on UTF-8, from PCRE2 and utf8proc.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_TEXT_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_TEXT_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

using Words = std::vector<std::string>;

// Throws unless the text is UTF-8.
std::vector<std::string_view> Characters(std::string_view text);
std::string Character(int code_point);
std::string ToNfc(std::string_view text);
std::string Replaced(std::string_view text, std::string_view from, std::string_view to);

// A function that cuts valid UTF-8 before and after each match of a regular expression.
std::function<Words(std::string_view)> Splitter(const std::string& pattern);

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_TEXT_H_
