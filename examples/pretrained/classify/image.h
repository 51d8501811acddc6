// timm's preprocessing for its ResNets.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_IMAGE_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_IMAGE_H_

#include "common.h"

// A JPEG or PNG as [1, 3, 224, 224]: resized, cropped and normalised, with its channels last.
OwnedTensor<softhalf::fp16> LoadImage(const softhalf_context* context, const std::string& path);

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_CLASSIFY_IMAGE_H_
