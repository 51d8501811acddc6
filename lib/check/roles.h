// The roles that several operations share.
#ifndef SOFTHALF_CHECK_ROLES_H_
#define SOFTHALF_CHECK_ROLES_H_

#include "check/operands.h"

namespace softhalf::check {

constexpr unsigned kIntegers = Allow(SOFTHALF_INT32) | Allow(SOFTHALF_INT64);
constexpr unsigned kRead = kRowMajor | kInPlace;
constexpr unsigned kWritten = kRead | kOutput;

constexpr Role With(Role role, unsigned traits) {
  return {role.messages, role.dtypes, static_cast<unsigned short>(traits)};
}

constexpr Role kX = SOFTHALF_ROLE("x", kRead);
constexpr Role kY = SOFTHALF_ROLE("y", kWritten);
constexpr Role kDy = SOFTHALF_ROLE("dy", kRead);
constexpr Role kDx = SOFTHALF_ROLE("dx", kWritten);

}  // namespace softhalf::check

#endif  // SOFTHALF_CHECK_ROLES_H_
