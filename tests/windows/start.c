/* What Microsoft's start-up code gives a program. The names are those that its linker looks for. */
#include <stdlib.h>

int main(void);

int _fltused; /* NOLINT(bugprone-reserved-identifier) */

void mainCRTStartup(void) { exit(main()); }
