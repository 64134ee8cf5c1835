//go:build v8

// The life of V8 and of its isolates. Node itself is never started: libnode is only where V8 comes from.

#include <libplatform/libplatform.h>
#include <link.h>
#include <malloc.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "isolate.h"

namespace {

constexpr char kFlags[] =
    "--no-flush-bytecode "                           // the library is compiled once
    "--enable-sharedarraybuffer-per-context "        // and no context has it
    "--no-rehash-snapshot "                          // colliding keys can slow only the run that has them
    "--baseline-batch-compilation-threshold=262144 " // a short run is over before such code would pay
    "--no-memory-reducer";

// What a run that stayed under this size has freed is kept for the next.
constexpr size_t kLightRun = 6 << 20;

v8::Platform* platform;
Watch* watch;
v8::StartupData snapshot;
std::string last_error;

// An isolate that never runs anything. While it lives, V8 keeps its read-only heap and its pool of pages between one
// run's isolate and the next, and does not build them anew.
v8::Isolate* anchor;

int Threw(v8::Isolate* isolate, const v8::TryCatch& caught) {
  const auto context = isolate->GetCurrentContext();
  const v8::String::Utf8Value text(isolate, caught.StackTrace(context).FromMaybe(caught.Exception()));
  last_error = *text ? *text : "an exception that has no text";
  return CM_THREW;
}

// V8 calls this on the guest's thread, wherever it would have noticed a termination.
void NoteFramesAndStop(v8::Isolate* isolate, void* data) {
  constexpr int kMostFrames = 20, kLongestName = 300;
  if (!static_cast<cm_isolate*>(data)->interrupted) return;
  v8::HandleScope handles(isolate);
  const auto text_of = [&](v8::Local<v8::String> name) -> std::string {
    return name.IsEmpty() || name->Length() == 0 || name->Length() > kLongestName ? "<anonymous>" : *v8::String::Utf8Value(isolate, name);
  };
  const auto trace = v8::StackTrace::CurrentStackTrace(isolate, kMostFrames);
  for (int i = 0; i < trace->GetFrameCount(); i++) {
    const auto frame = trace->GetFrame(isolate, i);
    static_cast<cm_isolate*>(data)->interrupted_at += "    at " + text_of(frame->GetFunctionName()) + " (" + text_of(frame->GetScriptName()) + ":" +
                                                      std::to_string(frame->GetLineNumber()) + ":" + std::to_string(frame->GetColumn()) + ")\n";
  }
  isolate->TerminateExecution();
}

// Runs work inside an isolate, and says how it ended. work returns false if it left an exception.
template <typename Work>
int Enter(cm_isolate* self, Work work) {
  if (self->interrupted) return CM_INTERRUPTED;
  v8::Isolate* isolate = self->isolate;
  v8::HandleScope handles(isolate);
  const auto context = self->context.Get(isolate);
  v8::Context::Scope entered(context);
  v8::TryCatch caught(isolate);
  watch->Enter();
  const bool returned = work(isolate, context);
  watch->Leave();
  if (self->meter.exhausted()) return CM_MEMORY;
  if (self->interrupted) return CM_INTERRUPTED;
  return returned ? CM_OK : Threw(isolate, caught);
}

}  // namespace

const char* cm_version() { return v8::V8::GetVersion(); }

const char* cm_error() { return last_error.c_str(); }

cm_value cm_layout() {
  cm_value layout{.kind = CM_BYTES};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
        const uintptr_t inside = reinterpret_cast<uintptr_t>(v8::V8::GetVersion()) - library->dlpi_addr;
        if (std::ranges::none_of(segments, [&](const auto& segment) { return inside - segment.p_vaddr < segment.p_memsz; })) return 0;
        *static_cast<cm_value*>(found) = {.kind = CM_BYTES, .data = reinterpret_cast<const char*>(segments.data()), .size = segments.size_bytes()};
        return 1;
      },
      &layout);
  return layout;
}

void cm_start() {
  std::set_new_handler(ExitOutOfMemory);
  v8::V8::SetFatalMemoryErrorCallback([](const char*, const v8::OOMDetails&) { ExitOutOfMemory(); });
  v8::V8::SetEntropySource([](unsigned char* buffer, size_t size) { return getentropy(buffer, size) == 0; });
  v8::V8::SetFlagsFromString(kFlags);
  v8::V8::SetFlagsFromString(("--stack-size=" + std::to_string(UsableStack() >> 10)).c_str());
  platform = v8::platform::NewDefaultPlatform(1).release();
  v8::V8::InitializePlatform(WithGuestClock(platform));
  v8::V8::Initialize();
  watch = new Watch;
}

void cm_use_snapshot(cm_value stored) { snapshot = {stored.data, static_cast<int>(stored.size)}; }

cm_value cm_snapshot() { return {.kind = CM_BYTES, .data = snapshot.data, .size = static_cast<size_t>(snapshot.raw_size)}; }

int cm_make_snapshot(const char* entry_name) {
  const std::unique_ptr<v8::ArrayBuffer::Allocator> allocator(v8::ArrayBuffer::Allocator::NewDefaultAllocator());
  v8::Isolate::CreateParams params;
  params.array_buffer_allocator = allocator.get();
  params.external_references = kExternalReferences;
  v8::SnapshotCreator creator(params);
  v8::Isolate* isolate = creator.GetIsolate();
  {
    v8::HandleScope handles(isolate);
    const auto context = v8::Context::New(isolate);
    v8::Context::Scope entered(context);
    v8::TryCatch caught(isolate);
    v8::Local<v8::Value> entry, natives = NewNatives(isolate);
    if (!Load(isolate, entry_name).ToLocal(&entry) || !entry.As<v8::Function>()->Call(context, v8::Undefined(isolate), 1, &natives).ToLocal(&entry)) {
      return Threw(isolate, caught);
    }
    creator.AddData(context, entry);
    creator.SetDefaultContext(context);
  }
  snapshot = creator.CreateBlob(v8::SnapshotCreator::FunctionCodeHandling::kKeep);
  return CM_OK;
}

cm_isolate* cm_new(size_t memory) {
  if (anchor == nullptr) {
    static Meter no_buffers(0);
    v8::Isolate::CreateParams bare;
    bare.snapshot_blob = &snapshot;
    bare.external_references = kExternalReferences;
    bare.array_buffer_allocator = &no_buffers;
    Meter(8 << 20).Constrain(bare.constraints);
    anchor = v8::Isolate::New(bare);
  }
  auto* self = new cm_isolate(memory);
  v8::Isolate::CreateParams params;
  params.snapshot_blob = &snapshot;
  params.external_references = kExternalReferences;
  params.array_buffer_allocator = &self->meter;
  params.allow_atomics_wait = false;
  params.oom_error_callback = [](const char*, const v8::OOMDetails&) { ExitOutOfMemory(); };
  self->meter.Constrain(params.constraints);
  v8::Isolate* isolate = self->isolate = v8::Isolate::New(params);
  isolate->Enter();
  isolate->SetData(0, self);
  isolate->SetMicrotasksPolicy(v8::MicrotasksPolicy::kExplicit);
  isolate->SetAllowWasmCodeGenerationCallback([](v8::Local<v8::Context>, v8::Local<v8::String>) { return false; });
  isolate->AddMessageListener([](v8::Local<v8::Message>, v8::Local<v8::Value>) {});  // or V8 prints them
  isolate->SetPromiseRejectCallback([](v8::PromiseRejectMessage message) {
    v8::Isolate* current = v8::Isolate::GetCurrent();
    cm_isolate::Of(current)->rejections->Track(current, message);
  });
  self->meter.Watch(isolate);

  v8::HandleScope handles(isolate);
  const auto context = v8::Context::New(isolate);
  self->context.Reset(isolate, context);
  self->entry.Reset(isolate, context->GetDataFromSnapshotOnce<v8::Value>(0).ToLocalChecked().As<v8::Object>());
  watch->Follow(self);
  return self;
}

int cm_call(cm_isolate* self, const char* method, size_t size, const cm_value* args, int count, double* result) {
  return Enter(self, [&](v8::Isolate* isolate, v8::Local<v8::Context> context) {
    v8::LocalVector<v8::Value> values(isolate, count);
    for (int i = 0; i < count; i++) {
      if (!ToGuest(isolate, args[i]).ToLocal(&values[i])) return false;
    }
    v8::Local<v8::Value> function, value;
    if (!self->entry.Get(isolate)->Get(context, Name(isolate, {method, size})).ToLocal(&function) || !function->IsFunction() ||
        !function.As<v8::Function>()->Call(context, v8::Undefined(isolate), count, values.data()).ToLocal(&value)) {
      return false;
    }
    *result = value->IsNumber() ? value.As<v8::Number>()->Value() : 0;
    return true;
  });
}

int cm_run_jobs(cm_isolate* self) {
  return Enter(self, [&](v8::Isolate* isolate, v8::Local<v8::Context>) {
    do {
      isolate->PerformMicrotaskCheckpoint();
    } while (!self->interrupted && !self->meter.exhausted() && v8::platform::PumpMessageLoop(platform, isolate));
    // One large string can pass V8's own limit unnoticed. Making it takes time, so a quick turn needs no check.
    const auto now = std::chrono::steady_clock::now();
    if (!self->interrupted && now - self->checked > std::chrono::microseconds(500)) {
      self->meter.Check(false);
      self->checked = now;
    }
    return true;
  });
}

void cm_interrupt(cm_isolate* self) {
  if (!self->interrupted.exchange(true)) self->isolate->RequestInterrupt(NoteFramesAndStop, self);
}

void cm_withdraw_interrupt(cm_isolate* self) {
  self->interrupted = false;
  self->isolate->CancelTerminateExecution();
}

const char* cm_interrupted_at(cm_isolate* self) { return self->interrupted_at.c_str(); }

void cm_collect(cm_isolate* self) {
  self->isolate->LowMemoryNotification();
  malloc_trim(0);
}

void cm_dispose(cm_isolate* self) {
  watch->Follow(nullptr);
  v8::HeapStatistics statistics;
  self->isolate->GetHeapStatistics(&statistics);
  const bool heavy = self->meter.peak() > kLightRun || statistics.total_heap_size() > kLightRun;
  self->rejections.reset();
  self->entry.Reset();
  self->context.Reset();
  if (heavy) {
    // Disposing of an isolate leaves its pages in V8's pool, where a large run's would count against the next run's
    // cap. Under pressure V8 gives back what it collects instead, which by now is everything.
    self->isolate->CancelTerminateExecution();
    self->isolate->LowMemoryNotification();
    self->isolate->MemoryPressureNotification(v8::MemoryPressureLevel::kCritical);
  }
  self->isolate->Exit();
  v8::platform::NotifyIsolateShutdown(platform, self->isolate);
  self->isolate->Dispose();
  if (heavy) malloc_trim(0);
  delete self;
}
