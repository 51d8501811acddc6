// Whole files. Each function throws std::runtime_error, with a message that names the file.
#ifndef SOFTHALF_EXAMPLES_TRAIN_FILE_H_
#define SOFTHALF_EXAMPLES_TRAIN_FILE_H_

#include <string>
#include <string_view>

std::string ReadFile(const std::string& path);

// Throws if ReplaceFile would be refused. Also removes what a killed one has left behind.
void PrepareToReplace(const std::string& path);

// In one step: after a crash the file holds either the old bytes or the new. It keeps its
// permissions, a symbolic link keeps pointing to it, and a read-only file is refused.
void ReplaceFile(const std::string& path, std::string_view bytes);

#endif  // SOFTHALF_EXAMPLES_TRAIN_FILE_H_
