/* Starts a program on a Cortex-M, with its arguments, output and exit status through semihosting.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* From sections.ld. */
extern char data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

void initialise_monitor_handles(void);
int main(int argc, char** argv);
void reset(void);

enum { GET_COMMAND_LINE = 0x15, EXIT_WITH_STATUS = 0x20, APPLICATION_EXIT = 0x20026 };
enum { FAULT_STATUS = 99, MAX_ARGUMENTS = 8 };

static uintptr_t semihost(uintptr_t operation, const uintptr_t* block) {
  register uintptr_t r0 __asm__("r0") = operation;
  register const uintptr_t* r1 __asm__("r1") = block;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

/* newlib's _exit can lose the status. */
static void stop(int status) {
  const uintptr_t block[] = {APPLICATION_EXIT, (uintptr_t)status};
  for (;;) semihost(EXIT_WITH_STATUS, block);
}

static void fault(void) { stop(FAULT_STATUS); }

/* Not inlined, so that no floating-point instruction runs before the FPU is on. */
__attribute__((noinline)) static int run_main(void) {
  static char line[256];
  static char* argv[MAX_ARGUMENTS + 1];
  int argc = 0;
  uintptr_t block[] = {(uintptr_t)line, sizeof line};
  initialise_monitor_handles();
  if (semihost(GET_COMMAND_LINE, block) != 0) line[0] = '\0';
  for (char* word = line; *word != '\0' && argc < MAX_ARGUMENTS;) {
    argv[argc++] = word;
    word += strcspn(word, " ");
    if (*word != '\0') *word++ = '\0';
  }
  const int status = main(argc, argv);
  fflush(stdout);
  return status;
}

void reset(void) {
#if defined(__ARM_FP)
  *(volatile uint32_t*)0xE000ED88 |= 0xFU << 20; /* CPACR: full access to the FPU */
  __asm__ volatile("dsb\n\tisb" ::: "memory");
#endif
  memcpy(data_start, data_load, (uintptr_t)data_end - (uintptr_t)data_start);
  memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
  stop(run_main());
}

__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};
