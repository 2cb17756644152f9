#pragma once

#include <array>
#include <cstdint>

#include "diagnosis/check/history.hpp"

namespace plumb::core::race {

// Says at which barriers of the job a window is reviewed, and how far back a review looks. All the
// window's ranks have the same pace. Used under the ProcessChecker's lock.
class ReviewSchedule {
 public:
  enum class Pace : std::uint8_t {
    never,  // Its ranks may count barriers differently.
    sparse,
    close,  // Also at each of the first few.
  };

  // A review at every barrier would slow a program that has many windows.
  static constexpr std::uint64_t kCloselyReviewedWindows = 16;

  ReviewSchedule() = default;
  ReviewSchedule(Pace pace, Time start) : pace_(pace), reviewed_at_{start, start} {}

  // Returns whether a review is due.
  bool count_barrier() {
    ++barriers_;
    return (pace_ == Pace::close && barriers_ <= kReviewedFirstBarriers) ||
           (pace_ != Pace::never && barriers_ % kBarriersPerReview == 0);
  }

  // Returns the time from which this review needs the events: that of the last review but one.
  Time begin_review(Time now) {
    const Time since = reviewed_at_[0];
    reviewed_at_ = {reviewed_at_[1], now};
    return since;
  }

 private:
  static constexpr std::uint64_t kReviewedFirstBarriers = 8;
  static constexpr std::uint64_t kBarriersPerReview = 64;

  Pace pace_ = Pace::never;
  std::uint64_t barriers_ = 0;
  std::array<Time, 2> reviewed_at_{};  // The last review but one, and the last.
};

}  // namespace plumb::core::race
