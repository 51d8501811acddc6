// How a Trial breaks one of the rules that all calls share, and which refusal it then expects.
#include "harness/trial.h"

namespace calls {
namespace {

bool IsRead(const Operand& operand) {
  return !operand.is_null && operand.is_passed && operand.elements.Bytes() > 0;
}

}  // namespace

void Trial::Expect(softhalf_code code, const char* name) {
  refusal_ = code;
  blamed_ = name;
}

// Before the operands have memory.
void Trial::MisplaceOperand() {
  const size_t index = choices.Below(operand_count_), earlier = choices.Below(index + 1);
  Operand &operand = operands_[index], &host = operands_[earlier];
  if (!IsRead(operand)) return;
  const bool is_in_place =
      (operand.may_be >> earlier & 1) != 0 && operand.elements.Coincide(host.elements);
  if (OneIn(4) && !operand.is_nullable) {
    operand.is_null = true;
    Expect(SOFTHALF_NULL_POINTER, operand.name);
  } else if (OneIn(3) && operand.elements.ElementBytes() > 1) {
    operand.offset = 1;
    Expect(SOFTHALF_MISALIGNED, operand.name);
  } else if (earlier < index && IsRead(host) && (host.is_output || operand.is_output) &&
             !is_in_place) {
    operand.host = &host;
    Expect(SOFTHALF_OVERLAP, host.is_output ? host.name : operand.name);
  }
}

void Trial::MistakeArguments(softhalf_context& context) {
  const Operand& operand = operands_[choices.Below(operand_count_)];
  const size_t kind = choices.Below(7);
  if (kind == 0 && struct_size_ != nullptr) {
    omits_args_ = true;
    Expect(SOFTHALF_NULL_POINTER, "args");
  } else if (kind == 1 && struct_size_ != nullptr) {
    const bool is_newer = OneIn(2);
    *struct_size_ = is_newer ? *struct_size_ + 8 : 0;
    Expect(is_newer ? SOFTHALF_UNSUPPORTED : SOFTHALF_BAD_VALUE, "args");
  } else if (kind == 2 && flags_ != nullptr) {
    *flags_ |= 1U << 30;
    Expect(SOFTHALF_BAD_VALUE, "flags");
  } else if (kind <= 4 && IsRead(operand) && operand.elements.dtype_field != nullptr) {
    *const_cast<softhalf_dtype*>(operand.elements.dtype_field) = choices.Pick({-1, 33, 6});
    Expect(SOFTHALF_BAD_DTYPE, operand.name);
  } else if (IsRead(operand) && settings.gpu == nullptr) {
    context.workspace = operand.actual;
    context.workspace_bytes = 1;
    Expect(SOFTHALF_OVERLAP, operand.name);
  }
}

}  // namespace calls
