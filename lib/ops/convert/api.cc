#include "core/run.h"
#include "ops/convert/op.h"

using namespace softhalf;

softhalf_status softhalf_convert(const softhalf_context* context, const softhalf_convert_args* args,
                                 const void* source, void* destination) {
  return Run(context, args, op::Convert{source, destination});
}
