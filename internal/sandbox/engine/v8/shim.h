// The C face of the V8 engine. Every function but cm_interrupt belongs to one thread.
#ifndef CODEMODE_SHIM_H_
#define CODEMODE_SHIM_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The numbers of engine.Kind.
enum { CM_UNDEFINED, CM_BOOLEAN, CM_NUMBER, CM_STRING, CM_BYTES, CM_OVERSIZED };

// How a call into the guest ended.
enum { CM_OK, CM_INTERRUPTED, CM_MEMORY, CM_THREW };

// The exit status of wire.ExitMemory.
enum { CM_EXIT_MEMORY = 86 };

typedef struct {
  int32_t kind;
  double number;
  const char* data;
  size_t size;
} cm_value;

typedef struct cm_isolate cm_isolate;

const char* cm_version(void);

// The program headers of the library that V8 is in. With the version, they tell one build from another.
cm_value cm_layout(void);

void cm_start(void);

// Isolates start from a snapshot, which one of these provides. The first returns CM_OK or CM_THREW, and the second's
// bytes must outlive every isolate.
int cm_make_snapshot(const char* entry);
void cm_use_snapshot(cm_value stored);

cm_value cm_snapshot(void);

// The text of the exception behind the last CM_THREW.
const char* cm_error(void);

cm_isolate* cm_new(size_t memory);
int cm_call(cm_isolate* isolate, const char* method, size_t size, const cm_value* args, int count, double* result);
int cm_run_jobs(cm_isolate* isolate);
void cm_interrupt(cm_isolate* isolate);
void cm_withdraw_interrupt(cm_isolate* isolate);
const char* cm_interrupted_at(cm_isolate* isolate);
void cm_collect(cm_isolate* isolate);
void cm_dispose(cm_isolate* isolate);

#ifdef __cplusplus
}
#endif

#endif  // CODEMODE_SHIM_H_
