// softhalf-check on a GPU, in a build with a GPU port.
#ifndef SOFTHALF_TOOLS_CHECK_DEVICE_H_
#define SOFTHALF_TOOLS_CHECK_DEVICE_H_

namespace check {

// The main function, for any arguments that are not those of the CPU's check.
int CheckDevice(int argc, char** argv);

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_DEVICE_H_
