// Each thread of a block is a coroutine. They start by ucontext, and then switch by the compiler's
// longjmp, which makes no system call.
#include <ucontext.h>

#include <cstdio>

#include "gpu/emulated_device.h"

namespace emulated {

Index thread_index, block_index, block_size;

namespace {

struct Context {
  void* words[5];
};

struct Thread {
  Context context;
  bool has_started, is_done;
  alignas(16) char stack[1 << 16];
};

Thread threads[kMostThreads];
Context scheduler;
const Function* running = nullptr;
void** running_parameters = nullptr;

[[noreturn, gnu::noinline]] void Jump(Context& to) { __builtin_longjmp(to.words, 1); }

[[gnu::noinline]] void Switch(Context& from, Context& to) {
  if (__builtin_setjmp(from.words) == 0) Jump(to);
}

// Runs the thread's part of one block after another.
void Serve() {
  for (Thread& own = threads[thread_index.x];;) {
    running->run_thread(running_parameters);
    own.is_done = true;
    Switch(own.context, scheduler);
  }
}

[[gnu::noinline]] void Start(Thread& thread) {
  static ucontext_t start;
  thread.has_started = true;
  getcontext(&start);
  start.uc_stack = {thread.stack, 0, sizeof thread.stack};
  makecontext(&start, Serve, 0);
  setcontext(&start);
}

[[gnu::noinline]] void Resume(Thread& thread) {
  if (__builtin_setjmp(scheduler.words) != 0) return;
  if (thread.has_started) Jump(thread.context);
  Start(thread);
}

void RunBlock() {
  BeginBlock();
  for (unsigned i = 0; i < block_size.x; ++i) threads[i].is_done = false;
  for (unsigned done = 0; done < block_size.x;) {
    if (done > 0) record.fault = "some threads ended while others waited at a barrier";
    if (settings.obeys_barriers) BeginPhase();
    for (thread_index.x = 0; thread_index.x < block_size.x; ++thread_index.x) {
      if (threads[thread_index.x].is_done) continue;
      BeginTurn();
      Resume(threads[thread_index.x]);
      done += threads[thread_index.x].is_done ? 1 : 0;
    }
  }
  EndBlock();
}

}  // namespace

void Barrier() { Switch(threads[thread_index.x].context, scheduler); }

void Launch(const Function& function, unsigned blocks, unsigned threads_in_block,
            size_t shared_bytes, void** parameters) {
  running = &function;
  running_parameters = parameters;
  block_size.x = threads_in_block;
  record.fault = nullptr;
  BeginLaunch(function, shared_bytes);
  for (block_index.x = 0; block_index.x < blocks && record.fault == nullptr; ++block_index.x)
    RunBlock();
  if (record.fault != nullptr) std::fprintf(stderr, "%s: %s\n", function.name, record.fault);
}

}  // namespace emulated
