/* All that the test takes from this header. MinGW's own does not compile as MSVC's. */
#ifndef SOFTHALF_TESTS_WINDOWS_STDLIB_H_
#define SOFTHALF_TESTS_WINDOWS_STDLIB_H_

__declspec(noreturn) void exit(int status);

#endif /* SOFTHALF_TESTS_WINDOWS_STDLIB_H_ */
