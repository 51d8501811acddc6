// How a refused call reaches Python: as softhalf.Error, before anything is written.
#ifndef SOFTHALF_PYTHON_ERROR_H_
#define SOFTHALF_PYTHON_ERROR_H_

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "softhalf/base.h"

namespace softhalf::python {

// Its text names the argument and the rule, like that of a status.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(const char* argument, const std::string& rule)
      : std::runtime_error(argument + (": " + rule)) {}
};

inline void Require(bool condition, const char* argument, const char* rule) {
  if (!condition) throw Error(argument, rule);
}

inline void Check(softhalf_status status) {
  if (status.code != SOFTHALF_OK) throw Error(status.message);
}

// The value that goes with the name `chosen`.
inline int32_t Choose(const char* argument, std::string_view chosen,
                      std::initializer_list<std::pair<const char*, int32_t>> choices) {
  for (const auto& [name, value] : choices) {
    if (chosen == name) return value;
  }
  std::string rule = "is '" + std::string(chosen) + "', but must be one of";
  for (const auto& choice : choices) rule.append(" '").append(choice.first).append("'");
  throw Error(argument, rule);
}

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_ERROR_H_
