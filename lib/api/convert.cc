#include "api/call.h"

using namespace softhalf;

softhalf_status softhalf_convert(const softhalf_context* context, const softhalf_convert_args* args,
                                 const void* source, void* destination) {
  Call call;
  check::Operand operands[2];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Convert(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {source, destination}));
  SOFTHALF_AT_LEVEL(call, Convert)(call.context(), *args, source, destination);
  return kOk;
}
