// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_EMBEDDING_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_EMBEDDING_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void embedding(const softhalf_embedding_args& args, const void* table, const void* indices,
               void* y);
void embedding_backward(const softhalf_embedding_args& args, const void* dy, const void* indices,
                        void* dtable);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_EMBEDDING_REFERENCE_H_
