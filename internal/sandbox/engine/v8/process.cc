//go:build v8

// How the C library behaves in a worker: its threads and its allocator.

#include <malloc.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "isolate.h"

namespace {

// Threads' stacks count against the kernel's cap, and Go starts threads when it likes. The guest runs on the main
// thread, whose stack does not.
constexpr size_t kThreadStack = 1 << 20;

// V8 takes this much of the stack unless told otherwise. It needs the margin past its limit to throw the RangeError.
constexpr size_t kDefaultStack = 984 << 10;
constexpr size_t kStackMargin = 128 << 10;

__attribute__((constructor)) void ShapeProcess() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStack);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  // With one arena and a fixed threshold, what a run frees can be given back.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

}  // namespace

size_t UsableStack() {
  rlimit limit;
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || gettid() != getpid()) return kDefaultStack;
  // The kernel puts the executable's name at the very top of the main thread's stack.
  const size_t used = getauxval(AT_EXECFN) - reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const size_t room = limit.rlim_cur - std::min<size_t>(used, limit.rlim_cur);
  return std::min(kDefaultStack, room - std::min(kStackMargin, room / 2));
}

void ExitOutOfMemory() { _exit(CM_EXIT_MEMORY); }

// When the kernel's cap refuses ICU memory, ICU may follow the null pointer or go on with an empty string. So these two
// never return it. Buffers come from calloc, whose refusal the guest can catch.
extern "C" decltype(malloc) __libc_malloc;
extern "C" void* malloc(size_t size) noexcept {
  void* data = __libc_malloc(size);
  if (data == nullptr) ExitOutOfMemory();
  return data;
}

extern "C" decltype(realloc) __libc_realloc;
extern "C" void* realloc(void* old, size_t size) noexcept {
  void* data = __libc_realloc(old, size);
  if (data == nullptr && size > 0) ExitOutOfMemory();
  return data;
}

// Go's first thread is its monitor, which naps for 20 us at a time while V8 runs, and takes a core at each waking. It
// has nothing urgent to do in a worker, so it alone inherits a timer slack that lets it sleep on.
extern "C" decltype(pthread_create) __real_pthread_create;
extern "C" int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*), void* argument) {
  static std::atomic_flag has_monitor;
  const bool is_monitor = !has_monitor.test_and_set();
  if (is_monitor) prctl(PR_SET_TIMERSLACK, 5'000'000UL);
  const int error = __real_pthread_create(thread, attributes, start, argument);
  if (is_monitor) prctl(PR_SET_TIMERSLACK, 0UL);  // the default
  return error;
}
