// Building and passing on statuses.
#ifndef SOFTHALF_CORE_STATUS_H_
#define SOFTHALF_CORE_STATUS_H_

#include "softhalf/base.h"

// A build for a small flash memory may drop the texts.
#if SOFTHALF_MESSAGES
#define SOFTHALF_TEXT(text) text
#else
#define SOFTHALF_TEXT(text) ""
#endif

#define SOFTHALF_REQUIRE(condition, code, text)          \
  do {                                                   \
    if (__builtin_expect(!(condition), 0)) {             \
      return softhalf_status{code, SOFTHALF_TEXT(text)}; \
    }                                                    \
  } while (false)

#define SOFTHALF_TRY(call)                                            \
  do {                                                                \
    const softhalf_status tried = (call);                             \
    if (__builtin_expect(tried.code != SOFTHALF_OK, 0)) return tried; \
  } while (false)

// For a pointer to a struct that starts with its size.
#define SOFTHALF_REQUIRE_STRUCT(pointer)                                                        \
  do {                                                                                          \
    SOFTHALF_REQUIRE((pointer) != nullptr, SOFTHALF_NULL_POINTER, #pointer ": is null");        \
    SOFTHALF_REQUIRE((pointer)->struct_size >= sizeof *(pointer), SOFTHALF_BAD_VALUE,           \
                     #pointer ": struct_size is too small; start from its _defaults function"); \
    SOFTHALF_REQUIRE((pointer)->struct_size == sizeof *(pointer), SOFTHALF_UNSUPPORTED,         \
                     #pointer ": struct_size is that of a newer softhalf, or was never set");   \
  } while (false)

namespace softhalf {

constexpr softhalf_status kOk = {SOFTHALF_OK, "ok"};

}  // namespace softhalf

#endif  // SOFTHALF_CORE_STATUS_H_
