#include "cases.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "buffer.hpp"
#include "timing.hpp"

namespace plumb::bench {
namespace {

constexpr std::int64_t kCellBytes = sizeof(std::int64_t);
constexpr std::int64_t kMostSlots = 64;
constexpr std::int64_t kStreamBytes = core::kMiB;

// Operations that share a flush must not overlap, so each has a slot at both ends.
struct Slots {
  explicit Slots(std::int64_t bytes)
      : stride(static_cast<std::int64_t>(core::kLineAlignment.round_up(bytes))),
        count(std::clamp<std::int64_t>(kStreamBytes / stride, 1, kMostSlots)) {}

  std::int64_t bytes() const { return stride * count; }

  std::int64_t stride;
  std::int64_t count;
};

// The origin's part of a case, under lock_all.
class Origin {
 public:
  Origin(const Case& which, plumb_window window, int target, std::int64_t place)
      : case_(which),
        slots_(which.bytes),
        window_(window),
        target_(target),
        place_(place),
        buffer_(which.offsets.origin + slots_.bytes()),
        local_(buffer_.data() + which.offsets.origin) {}

  Timing run(double budget) {
    const std::int64_t bytes = case_.bytes;
    switch (case_.operation) {
      case TimedCall::put:
        return copy(budget, [&](std::int64_t at) {
          return plumb_put(window_, target_, place_ + at, local_ + at, bytes);
        });
      case TimedCall::get:
        return copy(budget, [&](std::int64_t at) {
          return plumb_get(window_, target_, place_ + at, local_ + at, bytes);
        });
      case TimedCall::accumulate:
        return add(budget, [&](std::int64_t at) {
          return plumb_accumulate(window_, target_, place_ + at, local_ + at, bytes / kCellBytes,
                                  PLUMB_INT64, PLUMB_SUM);
        });
      case TimedCall::fetch_add:  // Its slot has room for the result.
        return add(budget, [&](std::int64_t at) {
          return plumb_fetch_and_op(window_, target_, place_ + at, local_ + at,
                                    local_ + at + kCellBytes, PLUMB_INT64, PLUMB_SUM);
        });
    }
    return {};
  }

 private:
  template <class Start>
  Timing time(double budget, Start start) {
    const double alone = median_seconds(budget / 2, [&] {
      check(start(0));
      check(plumb_flush(window_, target_));
      ++single_steps_;
    });
    const double stream = median_seconds(budget / 2, [&] {
      for (std::int64_t at = 0; at < slots_.bytes(); at += slots_.stride) check(start(at));
      check(plumb_flush(window_, target_));
      ++stream_steps_;
    });
    return {alone, stream / static_cast<double>(slots_.count)};
  }

  // A pattern starts at one end, and must be at both afterwards.
  template <class Start>
  Timing copy(double budget, Start start) {
    const auto pattern = image([](std::int64_t at) { return 1 + at % 251; });
    if (case_.operation == TimedCall::get) {
      check(plumb_put(window_, target_, place_, pattern.data(), slots_.bytes()));
      check(plumb_flush(window_, target_));
    } else {
      std::copy(pattern.begin(), pattern.end(), local_);
    }
    const Timing timing = time(budget, start);
    expect(std::equal(pattern.begin(), pattern.end(), local_) && target_bytes() == pattern);
    return timing;
  }

  // Every operand is 1, so each cell counts the operations on it.
  template <class Start>
  Timing add(double budget, Start start) {
    const auto ones = cells([](std::int64_t) { return 1; });
    std::copy(ones.begin(), ones.end(), local_);
    const Timing timing = time(budget, start);
    expect(target_bytes() == cells([&](std::int64_t at) {
             return stream_steps_ + (at < slots_.stride ? single_steps_ : 0);
           }));
    return timing;
  }

  // All slots, with `value(offset)` in each T of their data and zeros between.
  template <class T = std::uint8_t, class Value>
  core::ByteString image(Value value) const {
    core::ByteString bytes(static_cast<std::size_t>(slots_.bytes()));
    for (std::int64_t slot = 0; slot < slots_.bytes(); slot += slots_.stride) {
      for (std::int64_t at = slot; at < slot + case_.bytes; at += std::int64_t{sizeof(T)}) {
        const auto cell = static_cast<T>(value(at));
        std::memcpy(bytes.data() + at, &cell, sizeof cell);
      }
    }
    return bytes;
  }
  template <class Value>
  core::ByteString cells(Value value) const {
    return image<std::int64_t>(value);
  }

  core::ByteString target_bytes() const {
    core::ByteString bytes(static_cast<std::size_t>(slots_.bytes()));
    check(plumb_get(window_, target_, place_, bytes.data(), slots_.bytes()));
    check(plumb_flush(window_, target_));
    return bytes;
  }

  static void expect(bool right) {
    if (!right) throw std::runtime_error("the data is wrong after the operations");
  }

  Case case_;
  Slots slots_;
  plumb_window window_;
  int target_;
  std::int64_t place_;
  Buffer buffer_;
  std::byte* local_;
  std::int64_t single_steps_ = 0;
  std::int64_t stream_steps_ = 0;
};

}  // namespace

bool Case::is_possible() const {
  if (operation == TimedCall::put || operation == TimedCall::get) return true;
  return bytes % kCellBytes == 0 && offsets.target % kCellBytes == 0 &&
         (operation == TimedCall::accumulate || bytes == kCellBytes);
}

Timing run_case(const BenchJob& job, const Case& which, double budget) {
  const std::int64_t bytes =
      job.is_target() ? which.offsets.target + Slots(which.bytes).bytes() : 0;
  CaseWindow window(job, which.flavor, bytes);
  const std::int64_t place = window.start_of(job.target) + which.offsets.target;
  Timing timing;
  if (job.is_origin()) {
    check(plumb_lock_all(window.handle(), 0));
    timing = Origin(which, window.handle(), job.target, place).run(budget);
    check(plumb_unlock_all(window.handle()));
  }
  window.free();
  return timing;
}

}  // namespace plumb::bench
