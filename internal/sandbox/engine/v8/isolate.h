// What the C++ files of the shim share.
#ifndef CODEMODE_ISOLATE_H_
#define CODEMODE_ISOLATE_H_

#include <v8-platform.h>
#include <v8.h>

#include <atomic>
#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "shim.h"

// Served by Go, in v8.go. What they return stays valid until the next of them is called.
extern "C" int cmServe(cm_value* args, int count, cm_value* result);  // nonzero: result is a message to throw
extern "C" int64_t cmRoom();
extern "C" double cmNow();
extern "C" int cmLibrary(char* name, size_t size, cm_value* source);  // zero: there is no such script

// A Meter holds an isolate's heap and buffers together to one limit. V8 alone bounds only the old generation.
class Meter final : public v8::ArrayBuffer::Allocator {
 public:
  explicit Meter(size_t limit) : limit_(limit) {}

  void Constrain(v8::ResourceConstraints& constraints) const;
  void Watch(v8::Isolate* isolate);

  // Ends the run if it is over the limit even after a full collection. The isolate must be at a safe point.
  void Check(bool with_native);

  // Counts bytes that V8 takes without asking its allocator. Returns false if they do not fit.
  bool Charge(size_t size);
  void Refund(size_t size) { buffers_ -= size; }

  size_t peak() const { return peak_; }
  bool exhausted() const { return exhausted_; }

  void* Allocate(size_t size) override;
  void* AllocateUninitialized(size_t size) override { return Allocate(size); }
  void Free(void* data, size_t size) override;

 private:
  size_t Heap() const;
  bool Over(bool with_native);
  void Exhaust();

  const size_t limit_;
  v8::Isolate* isolate_ = nullptr;
  std::atomic<size_t> buffers_ = 0;  // the collector's threads free buffers too
  size_t heap_ = 0;                  // as last measured
  size_t native_floor_ = 0;
  size_t peak_ = 0;  // of heap, buffers and native memory, as far as they were measured
  bool refused_ = false;  // the last buffer asked for did not fit
  bool exhausted_ = false;
};

// The rejected promises that have no handler, oldest first. They are kept here and not by a guest function, which a
// full stack could keep from running. Each is held alive, inside the meter.
class Rejections {
 public:
  void Track(v8::Isolate* isolate, const v8::PromiseRejectMessage& message);
  v8::Local<v8::Value> First(v8::Isolate* isolate) const;

 private:
  using Order = std::list<v8::Global<v8::Promise>>;
  Order order_;
  std::unordered_multimap<int, Order::iterator> index_;  // by identity hash
};

struct cm_isolate {
  explicit cm_isolate(size_t memory) : meter(memory) {}
  static cm_isolate* Of(v8::Isolate* isolate) { return static_cast<cm_isolate*>(isolate->GetData(0)); }

  Meter meter;
  v8::Isolate* isolate = nullptr;
  v8::Global<v8::Context> context;
  v8::Global<v8::Object> entry;
  std::unique_ptr<Rejections> rejections = std::make_unique<Rejections>();
  std::atomic<bool> interrupted = false;
  std::string interrupted_at;  // the frames that were running
  std::chrono::steady_clock::time_point checked;
  std::atomic<bool> check_due = false;
};

// A Watch has a running guest weigh its memory every few milliseconds, from a thread that sleeps while no guest runs.
// V8 gives no sign when buffers, heap and ICU's memory together pass the limit.
class Watch {
 public:
  Watch();

  // Takes the process's isolate, or null before that is disposed of.
  void Follow(cm_isolate* isolate);

  // These surround each call into the guest.
  void Enter();
  void Leave() { running_ = false; }

 private:
  [[noreturn]] void Keep();

  std::mutex mutex_;
  cm_isolate* isolate_ = nullptr;
  std::atomic<bool> running_ = false;
  std::atomic<bool> ran_ = false;  // since the last look
  std::atomic<int> awake_ = 0;
};

// process.cc
[[noreturn]] void ExitOutOfMemory();
size_t UsableStack();  // the bytes below the caller that a guest may take

// clock.cc
v8::Platform* WithGuestClock(v8::Platform* platform);

// natives.cc
extern const intptr_t kExternalReferences[];
v8::Local<v8::Object> NewNatives(v8::Isolate* isolate);
v8::MaybeLocal<v8::Value> Load(v8::Isolate* isolate, std::string_view name);
v8::MaybeLocal<v8::Value> ToGuest(v8::Isolate* isolate, const cm_value& value);
v8::Local<v8::String> Name(v8::Isolate* isolate, std::string_view name);

#endif  // CODEMODE_ISOLATE_H_
