// JPEG and PNG, by the libraries that Pillow uses, so that the pixels are those that timm sees.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_DECODE_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_DECODE_H_

#include "common.h"

// RGB bytes as [1, 3, rows, cols], with their channels last.
OwnedTensor<uint8_t> Decode(const std::string& path, uint64_t most_pixels);

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_DECODE_H_
