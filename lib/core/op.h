// How an operation is declared. Its family's op.h has a struct and up to three functions:
//
//   struct Name { using Args = ...; SOFTHALF_OPERANDS(LIST); };   the buffers of one call
//   Check(args, operands)             its rules, on any device; it describes each operand
//   CheckData(context, args, call)    optional: the rules that read the buffers, on the CPU
//   IsPlain(context, args, call)      optional: a shortcut for calls that Check would accept
//
// The functions are static, so that code built with other flags never shares them.
#ifndef SOFTHALF_CORE_OP_H_
#define SOFTHALF_CORE_OP_H_

#include "core/operands.h"
#include "core/values.h"
#include "levels.h"
#include "simd/compiler.h"
#include "softhalf/softhalf.h"

// LIST(OPERAND) gives OPERAND(pointee, name, dtypes, traits) for each buffer, in the order of the C
// function's parameters. From that come a pointer member of each name, and these:
//
//   Operands     what Check describes, with an accessor of each name
//   Named<T>     a T of each name
//   kRoles, kDeviceTexts, Addresses()     the same in order, for the steps that all calls share
#define SOFTHALF_OPERANDS(LIST)                                                   \
  LIST(SOFTHALF_AS_POINTER)                                                       \
  template <class T>                                                              \
  struct Named {                                                                  \
    LIST(SOFTHALF_AS_MEMBER)                                                      \
  };                                                                              \
  enum : size_t { LIST(SOFTHALF_AS_INDEX) kCount };                               \
  struct Operands {                                                               \
    LIST(SOFTHALF_AS_ACCESSOR)                                                    \
    Operand all[kCount];                                                          \
  };                                                                              \
  AddressList<kCount> Addresses() const { return {{LIST(SOFTHALF_AS_ELEMENT)}}; } \
  static constexpr Role kRoles[] = {LIST(SOFTHALF_AS_ROLE)};                      \
  static constexpr DeviceTexts kDeviceTexts[] = {LIST(SOFTHALF_AS_DEVICE_TEXTS)}

// NOLINTBEGIN(bugprone-macro-parentheses): they are types and names
#define SOFTHALF_AS_POINTER(pointee, name, ...) pointee* name;
#define SOFTHALF_AS_MEMBER(pointee, name, ...) T name;
#define SOFTHALF_AS_INDEX(pointee, name, ...) name##_index,
#define SOFTHALF_AS_ACCESSOR(pointee, name, ...) \
  Operand& name() { return all[name##_index]; }
#define SOFTHALF_AS_ELEMENT(pointee, name, ...) name,
#define SOFTHALF_AS_ROLE(pointee, name, dtypes, traits) \
  SOFTHALF_ROLE(#name, dtypes, (traits) | kDirectionOf<pointee>),
// NOLINTEND(bugprone-macro-parentheses)
#define SOFTHALF_AS_DEVICE_TEXTS(pointee, name, ...)                       \
  {SOFTHALF_TEXT(#name ": is not memory of this device"),                  \
   SOFTHALF_TEXT(#name ": runs past the end of its buffer"),               \
   SOFTHALF_TEXT(#name ": must have, and span, fewer than 2^31 elements"), \
   SOFTHALF_TEXT(#name ": is in a buffer whose flags forbid this use"),    \
   SOFTHALF_TEXT(#name ": is in a buffer that overlaps another of the call")},

// For Check. Each describes an operand by the layout of the same name in `args`.
#define SOFTHALF_DESCRIBE(name) SOFTHALF_TRY(operands.name().Describe(args.name))
#define SOFTHALF_DESCRIBE_LIKE(name, model)  \
  SOFTHALF_TRY(operands.name().DescribeLike( \
      args.name, args.model, SOFTHALF_TEXT(#name ": must have the shape of " #model)))

#define SOFTHALF_REQUIRE_FLAGS(allowed)                                              \
  SOFTHALF_REQUIRE((args.flags & ~softhalf_flags{allowed}) == 0, SOFTHALF_BAD_VALUE, \
                   "flags: has an option that this operation does not take")

namespace softhalf {

template <class Pointee>
constexpr unsigned kDirectionOf = kOutput;
template <class Pointee>
constexpr unsigned kDirectionOf<const Pointee> = kPlain;

template <size_t kCount>
struct AddressList {
  const void* all[kCount];
};

// The messages of the rules that a GPU adds for each buffer.
struct DeviceTexts {
  const char *foreign, *too_short, *too_large, *forbidden, *shared;
};

namespace op {

template <class Op>
static softhalf_status CheckData(const softhalf_context& /*context*/,
                                 const typename Op::Args& /*args*/, const Op& /*call*/) {
  return kOk;
}

template <class Op>
static bool IsPlain(const softhalf_context& /*context*/, const typename Op::Args* /*args*/,
                    const Op& /*call*/) {
  return false;
}

// Whether the `least` of its workspace can be more than 0.
template <class Op>
constexpr bool kNeedsWorkspace = false;

}  // namespace op

// Applies an operation's own rules.
template <class Op>
static softhalf_status CheckArgs(const typename Op::Args* args, typename Op::Operands& operands) {
  SOFTHALF_REQUIRE_STRUCT(args);
  for (size_t i = 0; i < Op::kCount; ++i) operands.all[i].role = &Op::kRoles[i];
  return Check(*args, operands);
}

template <size_t kCount>
static bool WritesAnything(const Operand (&operands)[kCount]) {
  // NOLINTNEXTLINE(readability-use-anyofallof): kernels include this, and may use no std:: code
  for (const Operand& operand : operands) {
    if (operand.bytes != 0 && (operand.role->traits & kOutput) != 0) return true;
  }
  return false;
}

// What each level defines for an operation, as specialisations in its family's kernel sources. Both
// get arguments that are checked, and Compute gets only calls with something to write.
#define SOFTHALF_DECLARE_LEVEL(level)                                                           \
  namespace level {                                                                             \
  template <class Op>                                                                           \
  void Compute(const softhalf_context& context, const typename Op::Args& args, const Op& call); \
  template <class Op>                                                                           \
  softhalf_workspace_size Workspace(const typename Op::Args& args, size_t threads);             \
  }
SOFTHALF_FOR_EACH_LEVEL(SOFTHALF_DECLARE_LEVEL)
#if SOFTHALF_IS_TWIN
SOFTHALF_DECLARE_LEVEL(SOFTHALF_LEVEL)
#endif

}  // namespace softhalf

#endif  // SOFTHALF_CORE_OP_H_
