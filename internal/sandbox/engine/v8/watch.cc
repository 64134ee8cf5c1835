//go:build v8

#include <thread>

#include "isolate.h"

namespace {

// A guest cannot take much in this time.
constexpr std::chrono::milliseconds kInterval(4);

void Weigh(v8::Isolate* isolate, void*) {
  cm_isolate::Of(isolate)->meter.Check(true);
  cm_isolate::Of(isolate)->check_due = false;
}

}  // namespace

Watch::Watch() { std::thread(&Watch::Keep, this).detach(); }

void Watch::Follow(cm_isolate* isolate) {
  const std::lock_guard lock(mutex_);
  isolate_ = isolate;
}

void Watch::Enter() {
  running_ = ran_ = true;
  if (!awake_.exchange(1)) awake_.notify_one();
}

void Watch::Keep() {
  for (;;) {
    awake_.wait(0);
    std::this_thread::sleep_for(kInterval);
    awake_ = 0;
    if (!ran_.exchange(false) && !running_) continue;
    awake_ = 1;
    const std::lock_guard lock(mutex_);
    if (isolate_ != nullptr && !isolate_->check_due.exchange(true)) isolate_->isolate->RequestInterrupt(Weigh, nullptr);
  }
}
