// Text as plain bytes, so that any encoding and any line ends work.
#ifndef SOFTHALF_EXAMPLES_TRAIN_TEXT_H_
#define SOFTHALF_EXAMPLES_TRAIN_TEXT_H_

#include <string>

std::string SampleText();

// Safe to print: valid UTF-8 stays, NUL and CR are dropped, and other bytes become \xNN.
std::string Printable(const std::string& bytes);

#endif  // SOFTHALF_EXAMPLES_TRAIN_TEXT_H_
