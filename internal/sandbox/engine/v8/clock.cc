//go:build v8

// V8 asks its platform for the date. This platform asks the host, and leaves all else to V8's own.

#include "isolate.h"

namespace {

class GuestClock final : public v8::Platform {
 public:
  explicit GuestClock(v8::Platform* inner) : inner_(inner) {}

  // Date and Intl read the date through this. V8's timers and its collector use the other clocks.
  int64_t CurrentClockTimeMilliseconds() override {
    v8::Isolate* isolate = v8::Isolate::TryGetCurrent();
    const bool in_guest = isolate != nullptr && isolate->InContext() && cm_isolate::Of(isolate) != nullptr;
    return in_guest ? static_cast<int64_t>(cmNow()) : inner_->CurrentClockTimeMilliseconds();
  }

  double CurrentClockTimeMillis() override { return inner_->CurrentClockTimeMillis(); }
  double MonotonicallyIncreasingTime() override { return inner_->MonotonicallyIncreasingTime(); }
  v8::PageAllocator* GetPageAllocator() override { return inner_->GetPageAllocator(); }
  v8::ThreadIsolatedAllocator* GetThreadIsolatedAllocator() override { return inner_->GetThreadIsolatedAllocator(); }
  v8::TracingController* GetTracingController() override { return inner_->GetTracingController(); }
  int NumberOfWorkerThreads() override { return inner_->NumberOfWorkerThreads(); }

  std::shared_ptr<v8::TaskRunner> GetForegroundTaskRunner(v8::Isolate* isolate, v8::TaskPriority priority) override {
    return inner_->GetForegroundTaskRunner(isolate, priority);
  }

 private:
  std::unique_ptr<v8::JobHandle> CreateJobImpl(v8::TaskPriority priority, std::unique_ptr<v8::JobTask> task, const v8::SourceLocation& location) override {
    return inner_->CreateJob(priority, std::move(task), location);
  }

  void PostTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task, const v8::SourceLocation& location) override {
    inner_->PostTaskOnWorkerThread(priority, std::move(task), location);
  }

  void PostDelayedTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task, double seconds, const v8::SourceLocation& location) override {
    inner_->PostDelayedTaskOnWorkerThread(priority, std::move(task), seconds, location);
  }

  v8::Platform* const inner_;
};

}  // namespace

v8::Platform* WithGuestClock(v8::Platform* platform) { return new GuestClock(platform); }
