//go:build v8

// The natives are specified in guest/js/native.d.ts. Only the guest's own library can reach them.

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "isolate.h"

using Info = v8::FunctionCallbackInfo<v8::Value>;

v8::Local<v8::String> Name(v8::Isolate* isolate, std::string_view name) {
  return v8::String::NewFromUtf8(isolate, name.data(), v8::NewStringType::kInternalized, name.size()).ToLocalChecked();
}

namespace {

void ThrowRange(v8::Isolate* isolate, std::string_view message) {
  isolate->ThrowException(v8::Exception::RangeError(Name(isolate, message)));
}

// A script of the library, which lives as long as the process. Isolates read it in place.
struct Script final : v8::String::ExternalOneByteStringResource {
  const char* data() const override { return source.data(); }
  size_t length() const override { return source.size(); }
  void Dispose() override {}

  std::string source;
  std::unique_ptr<v8::ScriptCompiler::CachedData> code;
};

// Returns a view of a guest's value. A string's bytes go to storage.
cm_value FromGuest(v8::Isolate* isolate, v8::Local<v8::Value> value, size_t room, std::vector<std::unique_ptr<char[]>>& storage) {
  if (value->IsBoolean()) return {.kind = CM_BOOLEAN, .number = value->IsTrue() ? 1.0 : 0.0};
  if (value->IsNumber()) return {.kind = CM_NUMBER, .number = value.As<v8::Number>()->Value()};
  if (value->IsString()) {
    // The length comes first: measuring the bytes flattens the string.
    const auto text = value.As<v8::String>();
    if (static_cast<size_t>(text->Length()) > room) return {.kind = CM_OVERSIZED};
    const size_t size = text->Utf8LengthV2(isolate);
    if (size > room) return {.kind = CM_OVERSIZED};
    char* data = storage.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
    text->WriteUtf8V2(isolate, data, size, v8::String::WriteFlags::kReplaceInvalidUtf8);
    return {.kind = CM_STRING, .data = data, .size = size};
  }
  if (value->IsUint8Array()) {
    const auto view = value.As<v8::Uint8Array>();
    const size_t size = view->ByteLength();
    if (size > room) return {.kind = CM_OVERSIZED};
    if (size == 0) return {.kind = CM_BYTES};
    // Buffer() moves the bytes off the heap, where the collector leaves them in place.
    return {.kind = CM_BYTES, .data = static_cast<const char*>(view->Buffer()->Data()) + view->ByteOffset(), .size = size};
  }
  return {.kind = CM_UNDEFINED};
}

void Call(const Info& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const cm_isolate* self = cm_isolate::Of(isolate);
  if (self == nullptr) return ThrowRange(isolate, "there is no host before a run starts");
  // A guest that is being stopped may run on until V8 next looks. It must not be heard.
  if (self->meter.exhausted()) return;
  std::vector<std::unique_ptr<char[]>> storage;
  std::vector<cm_value> args;
  args.reserve(info.Length());
  const size_t room = cmRoom();
  for (int i = 0; i < info.Length(); i++) args.push_back(FromGuest(isolate, info[i], room, storage));
  if (self->meter.exhausted()) return;
  cm_value result{};
  const bool throws = cmServe(args.data(), args.size(), &result);
  v8::Local<v8::Value> value;
  if (!ToGuest(isolate, result).ToLocal(&value)) return;
  if (throws) {
    isolate->ThrowException(v8::Exception::Error(value.As<v8::String>()));
  } else {
    info.GetReturnValue().Set(value);
  }
}

void LoadNative(const Info& info) {
  v8::Local<v8::Value> value;
  if (Load(info.GetIsolate(), *v8::String::Utf8Value(info.GetIsolate(), info[0])).ToLocal(&value)) info.GetReturnValue().Set(value);
}

// The compiled code of modules, kept across isolates. The bounds are those of engine/cache.go.
class CodeCache {
 public:
  using Code = v8::ScriptCompiler::CachedData;

  // The result does not own its bytes, which last until the next Put.
  Code* Get(const std::string& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found);
    return new Code(found->code->data, found->code->length);
  }

  void Put(const std::string& key, std::unique_ptr<Code> code) {
    constexpr size_t kMostBytes = 16 << 20, kMostEntries = 512;
    if (!code || static_cast<size_t>(code->length) > kMostBytes) return;
    size_ += code->length;
    entries_.push_back({key, std::move(code)});
    while (size_ > kMostBytes || entries_.size() > kMostEntries) {
      size_ -= entries_.front().code->length;
      entries_.pop_front();
    }
  }

 private:
  struct Entry {
    std::string key;
    std::unique_ptr<Code> code;
  };
  std::list<Entry> entries_;  // the most recently used last
  size_t size_ = 0;
};

// Compiles a script. With a key, it is compiled in full and kept before any of it runs, or read from the cache.
v8::MaybeLocal<v8::Script> Compile(v8::Isolate* isolate, v8::Local<v8::String> text, v8::Local<v8::Value> filename, v8::Local<v8::Value> key) {
  static auto& cache = *new CodeCache;
  using Compiler = v8::ScriptCompiler;
  const auto context = isolate->GetCurrentContext();
  const std::string name = key->IsString() ? *v8::String::Utf8Value(isolate, key) : "";
  CodeCache::Code* const code = name.empty() ? nullptr : cache.Get(name);
  Compiler::Source source(text, v8::ScriptOrigin(filename), code);
  if (code != nullptr) return Compiler::Compile(context, &source, Compiler::kConsumeCodeCache);
  if (name.empty()) return Compiler::Compile(context, &source);
  v8::Local<v8::Script> script;
  if (!Compiler::Compile(context, &source, Compiler::kEagerCompile).ToLocal(&script)) return {};
  cache.Put(name, std::unique_ptr<CodeCache::Code>(Compiler::CreateCodeCache(script->GetUnboundScript())));
  return script;
}

// Serves evaluate and evaluateCached.
void Evaluate(const Info& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const auto context = isolate->GetCurrentContext();
  if (!info[0]->IsString()) return;
  v8::Local<v8::Script> script;
  {
    v8::TryCatch caught(isolate);
    if (!Compile(isolate, info[0].As<v8::String>(), info[1], info[2]).ToLocal(&script)) {
      // V8 tells the place of a syntax error to the embedder alone.
      if (!caught.HasTerminated() && !caught.Message().IsEmpty() && caught.Exception()->IsObject()) {
        const auto define = [&](std::string_view key, int number) {
          caught.Exception().As<v8::Object>()->DefineOwnProperty(context, Name(isolate, key), v8::Integer::New(isolate, number), v8::DontEnum).IsJust();
        };
        define("lineNumber", caught.Message()->GetLineNumber(context).FromMaybe(0));
        define("columnNumber", caught.Message()->GetStartColumn() + 1);
      }
      caught.ReThrow();
      return;
    }
  }
  v8::Local<v8::Value> value;
  if (script->Run(context).ToLocal(&value)) info.GetReturnValue().Set(value);
}

void KindOf(const Info& info) {
  static constexpr std::pair<bool (v8::Value::*)() const, std::string_view> kKinds[] = {
      {&v8::Value::IsProxy, "Proxy"}, {&v8::Value::IsArray, "Array"}, {&v8::Value::IsNativeError, "Error"},
      {&v8::Value::IsDate, "Date"}, {&v8::Value::IsRegExp, "RegExp"}, {&v8::Value::IsPromise, "Promise"},
      {&v8::Value::IsMap, "Map"}, {&v8::Value::IsSet, "Set"}, {&v8::Value::IsWeakMap, "WeakMap"},
      {&v8::Value::IsWeakSet, "WeakSet"}, {&v8::Value::IsWeakRef, "WeakRef"}, {&v8::Value::IsArrayBuffer, "ArrayBuffer"},
      {&v8::Value::IsDataView, "DataView"}, {&v8::Value::IsArgumentsObject, "Arguments"},
      {&v8::Value::IsNumberObject, "Number"}, {&v8::Value::IsStringObject, "String"},
      {&v8::Value::IsBooleanObject, "Boolean"}, {&v8::Value::IsSymbolObject, "Symbol"},
      {&v8::Value::IsBigIntObject, "BigInt"}, {&v8::Value::IsMapIterator, "Map Iterator"},
      {&v8::Value::IsSetIterator, "Set Iterator"}, {&v8::Value::IsObject, "Object"},
  };
  for (const auto& [is, name] : kKinds) {
    if ((*info[0]->*is)()) return info.GetReturnValue().Set(Name(info.GetIsolate(), name));
  }
}

void PromiseState(const Info& info) {
  if (!info[0]->IsPromise()) return;
  v8::Isolate* isolate = info.GetIsolate();
  const auto promise = info[0].As<v8::Promise>();
  v8::Local<v8::Value> pair[] = {v8::Integer::New(isolate, promise->State()), v8::Undefined(isolate)};
  if (promise->State() != v8::Promise::kPending) pair[1] = promise->Result();
  info.GetReturnValue().Set(v8::Array::New(isolate, pair, 2));
}

void ProxyTarget(const Info& info) {
  if (info[0]->IsProxy()) info.GetReturnValue().Set(info[0].As<v8::Proxy>()->GetTarget());
}

void Unhandled(const Info& info) {
  info.GetReturnValue().Set(cm_isolate::Of(info.GetIsolate())->rejections->First(info.GetIsolate()));
}

void Now(const Info& info) { info.GetReturnValue().Set(cmNow()); }

// A token is a buffer over its own Charge, so that V8 says when it has been collected.
void Reserve(const Info& info) {
  struct Charge {
    Meter* meter;
    size_t size;
  };
  v8::Isolate* isolate = info.GetIsolate();
  Meter& meter = cm_isolate::Of(isolate)->meter;
  const auto refund = [](void* data, size_t, void*) {
    const std::unique_ptr<Charge> charge(static_cast<Charge*>(data));
    charge->meter->Refund(charge->size);
  };
  const auto token = info[1]->IsArrayBuffer()
                         ? info[1].As<v8::ArrayBuffer>()
                         : v8::ArrayBuffer::New(isolate, v8::ArrayBuffer::NewBackingStore(new Charge{&meter, 0}, 1, refund, nullptr));
  Charge& charge = *static_cast<Charge*>(token->Data());
  const size_t size = std::clamp(info[0].As<v8::Number>()->Value(), 0.0, 0x1p53);
  if (size <= charge.size) {
    meter.Refund(charge.size - size);
  } else if (!meter.Charge(size - charge.size)) {
    isolate->LowMemoryNotification();
    if (!meter.Charge(size - charge.size)) return ThrowRange(isolate, "Array buffer allocation failed");
  }
  charge.size = size;
  info.GetReturnValue().Set(token);
}

}  // namespace

#define CM_NATIVES(X)                                                                              \
  X("call", Call) X("load", LoadNative) X("evaluate", Evaluate) X("kindOf", KindOf) X("now", Now)  \
  X("promiseState", PromiseState) X("proxyTarget", ProxyTarget) X("unhandled", Unhandled) \
  X("reserve", Reserve) X("evaluateCached", Evaluate)

#define CM_REFERENCE(name, function) reinterpret_cast<intptr_t>(function),
const intptr_t kExternalReferences[] = {CM_NATIVES(CM_REFERENCE) 0};

v8::Local<v8::Object> NewNatives(v8::Isolate* isolate) {
  const auto context = isolate->GetCurrentContext();
  const auto natives = v8::Object::New(isolate);
  const auto add = [&](std::string_view name, v8::FunctionCallback function) {
    const auto made = v8::FunctionTemplate::New(isolate, function, {}, {}, 0, v8::ConstructorBehavior::kThrow);
    natives->Set(context, Name(isolate, name), made->GetFunction(context).ToLocalChecked()).Check();
  };
#define CM_ADD(name, function) add(name, function);
  CM_NATIVES(CM_ADD)
  natives->Set(context, Name(isolate, "engine"), Name(isolate, "v8")).Check();
  return natives;
}

v8::MaybeLocal<v8::Value> ToGuest(v8::Isolate* isolate, const cm_value& value) {
  switch (value.kind) {
    case CM_BOOLEAN:
      return v8::Boolean::New(isolate, value.number != 0);
    case CM_NUMBER:
      return v8::Number::New(isolate, value.number);
    case CM_STRING: {
      v8::Local<v8::String> text = v8::String::Empty(isolate);
      if (value.size == 0 || v8::String::NewFromUtf8(isolate, value.data, v8::NewStringType::kNormal, value.size).ToLocal(&text)) return text;
      ThrowRange(isolate, "Invalid string length");
      return {};
    }
    case CM_BYTES: {
      v8::Local<v8::ArrayBuffer> buffer;
      if (!v8::ArrayBuffer::MaybeNew(isolate, value.size).ToLocal(&buffer)) {
        ThrowRange(isolate, "Array buffer allocation failed");
        return {};
      }
      if (value.size > 0) std::memcpy(buffer->Data(), value.data, value.size);
      return v8::Uint8Array::New(buffer, 0, value.size);
    }
  }
  return v8::Undefined(isolate);
}

// A script is compiled in full once for the process, before any of it runs, and read from the cache from then on.
v8::MaybeLocal<v8::Value> Load(v8::Isolate* isolate, std::string_view name) {
  static auto& scripts = *new std::map<std::string, Script, std::less<>>;
  auto found = scripts.find(name);
  if (found == scripts.end()) {
    cm_value source{};
    if (!cmLibrary(const_cast<char*>(name.data()), name.size(), &source)) {
      ThrowRange(isolate, "the library has no " + std::string(name));
      return {};
    }
    found = scripts.try_emplace(std::string(name)).first;
    found->second.source.assign(source.data, source.size);
  }
  Script& script = found->second;
  const bool in_snapshot = cm_isolate::Of(isolate) == nullptr;
  auto text = in_snapshot ? v8::String::NewFromUtf8(isolate, script.data(), v8::NewStringType::kNormal, script.length())
                          : v8::String::NewExternalOneByte(isolate, &script);
  using Compiler = v8::ScriptCompiler;
  Compiler::Source source(text.ToLocalChecked(), v8::ScriptOrigin(Name(isolate, "codemode:" + found->first)),
                          script.code ? new Compiler::CachedData(script.code->data, script.code->length) : nullptr);
  const auto context = isolate->GetCurrentContext();
  v8::Local<v8::Script> compiled;
  if (!Compiler::Compile(context, &source, script.code ? Compiler::kConsumeCodeCache : Compiler::kEagerCompile).ToLocal(&compiled)) return {};
  if (!script.code && !in_snapshot) script.code.reset(Compiler::CreateCodeCache(compiled->GetUnboundScript()));
  return compiled->Run(context);
}

void Rejections::Track(v8::Isolate* isolate, const v8::PromiseRejectMessage& message) {
  const auto promise = message.GetPromise();
  if (message.GetEvent() == v8::kPromiseRejectWithNoHandler) {
    index_.emplace(promise->GetIdentityHash(), order_.emplace(order_.end(), isolate, promise));
  } else if (message.GetEvent() == v8::kPromiseHandlerAddedAfterReject) {
    for (auto [entry, end] = index_.equal_range(promise->GetIdentityHash()); entry != end; ++entry) {
      if (*entry->second == promise) {
        order_.erase(entry->second);
        index_.erase(entry);
        return;
      }
    }
  }
}

v8::Local<v8::Value> Rejections::First(v8::Isolate* isolate) const {
  if (order_.empty()) return v8::Undefined(isolate);
  return order_.front().Get(isolate);
}
