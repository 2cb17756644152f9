#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "buffer.hpp"
#include "job.hpp"

namespace plumb::bench {

enum class WindowKind : std::uint8_t { allocated, shared, created, dynamic };
inline constexpr std::array<std::string_view, 4> kFlavorNames{"allocated", "shared", "created",
                                                              "dynamic"};

// The window of one row, over zeroed memory that starts at a kBoundary. Every call is collective.
// It has no destructor, since an exception ends the job.
class CaseWindow {
 public:
  CaseWindow(const BenchJob& job, WindowKind flavor, std::int64_t bytes)
      : job_(job),
        flavor_(flavor),
        own_(flavor >= WindowKind::created ? bytes : 0),
        base_(own_.data()) {
    const auto boundary = static_cast<std::int64_t>(kBoundary.bytes());
    switch (flavor) {
      case WindowKind::allocated:
        check(plumb_window_allocate(job.team, bytes, boundary, nullptr, &base_, &handle_));
        break;
      case WindowKind::shared:
        check(plumb_window_allocate_shared(job.team, bytes, boundary, nullptr, &base_, &handle_));
        break;
      case WindowKind::created:
        check(plumb_window_create(job.team, base_, bytes, nullptr, &handle_));
        break;
      case WindowKind::dynamic:
        check(plumb_window_create_dynamic(job.team, nullptr, &handle_));
        if (bytes != 0) check(plumb_window_attach(handle_, base_, bytes));
        break;
    }
  }

  plumb_window handle() const { return handle_; }
  const void* base() const { return base_; }
  // The offset of that rank's first byte.
  std::int64_t start_of(int rank) const {
    if (flavor_ != WindowKind::dynamic) return 0;
    return job_.from(rank, static_cast<std::int64_t>(core::address_of(base_)));
  }

  void free() {
    check(plumb_barrier(job_.team));
    check(plumb_window_free(&handle_));
  }

 private:
  const BenchJob& job_;
  WindowKind flavor_;
  Buffer own_;
  void* base_;
  plumb_window handle_{};
};

}  // namespace plumb::bench
