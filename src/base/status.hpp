#pragma once

#include <fmt/core.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace plumb::core {

// The kind of a failure. The values travel between ranks, so new ones go at the end.
enum class Code : std::uint8_t {
  ok,
  argument,      // An argument that no code below describes.
  buffer,        // NULL where data is needed.
  count,         // Sizes that do not fit each other, or that overflow.
  type,          // Element types that differ or cannot be used.
  op,            // An operation that the element type lacks.
  rank,          // A rank outside the team.
  base,          // A window base or a pointer to free.
  size,          // A window's size.
  displacement,  // A displacement unit.
  setting,       // The value of an info key or a variable.
  alignment,     // A misaligned atomic target, or a broken promise of alignment.
  range,         // Outside the window or its attached regions.
  sync,          // A call that the current epoch does not allow.
  attach,        // Regions of a dynamic window that overlap or are unknown.
  flavor,        // A call that this flavour of window lacks.
  no_memory,
  limit,        // Past a stated limit.
  unreachable,  // No allowed transport joins two ranks, or the ranks are incompatible.
  peer_failed,
  protocol,  // Bytes from a peer or a launcher that make no sense.
  system,    // A system call or a dependency failed.
  handle,    // A handle that is null or was freed.
  last = handle,
};

// Success, or a failure with a message that gives its cause and, where there is one, the remedy.
// Every call returns one, so it is a single word and all that a failure needs is out of line.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, std::string message);
  [[gnu::always_inline]] Status(const Status& other) noexcept : failure_(other.failure_) {
    if (!ok()) share(failure_);
  }
  [[gnu::always_inline]] Status(Status&& other) noexcept : failure_(other.failure_) {
    other.failure_ = nullptr;
  }
  Status& operator=(Status other) noexcept {
    std::swap(failure_, other.failure_);
    return *this;
  }
  [[gnu::always_inline]] ~Status() {
    if (!ok()) release(failure_);
  }

  [[gnu::always_inline]] bool ok() const { return __builtin_expect(failure_ == nullptr, 1) != 0; }
  Code code() const { return ok() ? Code::ok : failure_->code; }
  std::string_view message() const { return ok() ? std::string_view() : failure_->message; }

  // The same failure as "context: message". Success stays success.
  Status within(std::string_view context) const;

  // For a series of steps that must all be taken: becomes `later` unless this is a failure already.
  void keep_first(Status later) {
    if (ok()) *this = std::move(later);
  }

 private:
  struct Failure {
    Code code;
    std::string message;
    std::atomic<std::size_t> owners = 1;  // A copy must not allocate: memory may have run out.
  };

  [[gnu::cold]] static void share(Failure* failure) noexcept;
  [[gnu::cold]] static void release(Failure* failure) noexcept;

  Failure* failure_ = nullptr;
};

// A value, or the failure that prevented it.
template <class T>
class [[nodiscard]] Result {
 public:
  template <std::convertible_to<T> U = T>
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const& { return status_; }
  // A reference into a temporary would dangle in PLUMB_TRY.
  Status status() const&& { return status_; }

  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

template <class... Args>
[[gnu::cold, gnu::noinline]] Status fail(Code code, fmt::format_string<Args...> format,
                                         Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// "what: reason" for a failed system call, with the remedy where a resource limit is the cause.
[[gnu::cold]] Status system_failure(std::string_view what, int error = errno);

inline const Status& status_of(const Status& status) { return status; }
template <class T>
const Status& status_of(const Result<T>& result) {
  return result.status();
}

}  // namespace plumb::core

// Returns from the enclosing function if a Status or a Result is a failure.
#define PLUMB_TRY(...)                                                \
  do {                                                                \
    if (const auto& plumb_tried = (__VA_ARGS__); !plumb_tried.ok()) { \
      return ::plumb::core::status_of(plumb_tried);                   \
    }                                                                 \
  } while (false)

// Declares `name` as the value of a Result, or returns its failure from the enclosing function.
#define PLUMB_LET(name, ...)                              \
  auto name##_result = (__VA_ARGS__);                     \
  if (!name##_result.ok()) return name##_result.status(); \
  auto& name = *name##_result
