//go:build v8

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "isolate.h"

namespace {

constexpr size_t kMiB = 1 << 20;

// What buffers must leave of the limit, so that the guest has room to catch the refusal.
constexpr size_t kBufferMargin = 256 << 10;

// V8 dies if it is refused the buffer of a typed array that it had kept on its heap, so one this small is always
// granted. Check catches a guest that piles them up.
constexpr size_t kAlwaysGranted = 64;

// From this size, a buffer is worth measuring the heap for.
constexpr size_t kLargeBuffer = 64 << 10;

size_t Malloced() {
  const struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

}  // namespace

void Meter::Constrain(v8::ResourceConstraints& constraints) const {
  constraints.set_max_old_generation_size_in_bytes(limit_);
  // The young generation is three semi-spaces, and comes on top. It must fit in what the kernel's cap leaves.
  const size_t semi_space = std::clamp(limit_ / 8, kMiB, 16 * kMiB);
  constraints.set_max_young_generation_size_in_bytes(semi_space * 3);
  // What a short run builds mostly lives to its end, so early collections would only copy it.
  constraints.set_initial_young_generation_size_in_bytes(std::min(semi_space, 4 * kMiB) * 3);
  constraints.set_code_range_size_in_bytes(64 * kMiB);
}

void Meter::Watch(v8::Isolate* isolate) {
  isolate_ = isolate;
  isolate->AddNearHeapLimitCallback(
      [](void* data, size_t current, size_t) {
        // V8 also calls this before it gives up on a buffer, when the heap may be far from full.
        auto* meter = static_cast<Meter*>(data);
        if (meter->refused_ && meter->Heap() < meter->limit_ / 4 * 3) return current;
        meter->Exhaust();
        return current + meter->limit_ / 2 + 8 * kMiB;  // room to unwind in
      },
      this);
}

void Meter::Exhaust() {
  exhausted_ = true;
  isolate_->TerminateExecution();
}

// The young generation's small objects are left out: they are mostly garbage, and it has a bound of its own.
size_t Meter::Heap() const {
  size_t used = 0;
  v8::HeapSpaceStatistics space;
  for (size_t i = 0; i < isolate_->NumberOfHeapSpaces(); i++) {
    if (isolate_->GetHeapSpaceStatistics(&space, i) && std::string_view(space.space_name()) != "new_space") {
      used += space.space_used_size();
    }
  }
  return used;
}

// Native memory is what ICU holds for Intl objects, and V8 for its tables. It shares a looser bound with the rest.
bool Meter::Over(bool with_native) {
  heap_ = Heap();
  peak_ = std::max(peak_, heap_ + buffers_);
  if (heap_ + buffers_ > limit_) return true;
  if (!with_native) return false;
  const size_t malloced = Malloced();
  if (native_floor_ == 0) native_floor_ = malloced - std::min<size_t>(malloced - 1, buffers_);
  peak_ = std::max(peak_, malloced - std::min(malloced, native_floor_));
  v8::HeapStatistics statistics;
  isolate_->GetHeapStatistics(&statistics);
  return heap_ + malloced > native_floor_ + statistics.malloced_memory() + limit_ + limit_ / 4 + 4 * kMiB;
}

void Meter::Check(bool with_native) {
  refused_ = false;
  if (exhausted_ || !Over(with_native)) return;
  isolate_->LowMemoryNotification();
  if (Over(with_native)) Exhaust();
}

bool Meter::Charge(size_t size) {
  const auto fits = [&] { return size < limit_ && heap_ + buffers_ + size + kBufferMargin <= limit_; };
  if (size > kAlwaysGranted && isolate_ != nullptr) {
    if (size >= kLargeBuffer || !fits()) heap_ = Heap();
    if ((refused_ = !fits())) return false;
  }
  buffers_ += size;
  return true;
}

// V8 collects garbage and asks again before it throws the guest a RangeError.
void* Meter::Allocate(size_t size) {
  if (!Charge(size)) return nullptr;
  void* data = std::calloc(std::max<size_t>(size, 1), 1);
  if (data == nullptr) Refund(size);
  return data;
}

void Meter::Free(void* data, size_t size) {
  std::free(data);
  Refund(size);
}
