// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <algorithm>
#include <cstdint>
#include <plumb/cxx/buffer.hpp>
#include <plumb/cxx/error.hpp>
#include <span>
#include <utility>
#include <vector>

namespace plumb {

// Elements that are not adjacent. Every argument counts in units of T.
template <class T>
class layout {
 public:
  // `count` blocks of `length` elements, starting `stride` elements apart.
  static layout strided(std::int64_t count, std::int64_t length, std::int64_t stride) {
    return repeated(detail::adjacent<T>(length), {length, 0, length}, count, stride);
  }
  // `count` copies of `block`, for one more dimension.
  static layout strided(std::int64_t count, const layout& block, std::int64_t stride) {
    return repeated(block.handle_, block.reach_, count, stride);
  }

  // Block i starts at starts[i] and has lengths[i] elements, or one if `lengths` is empty.
  static layout indexed(std::span<const std::int64_t> starts,
                        std::span<const std::int64_t> lengths = {}) {
    if (!lengths.empty() && lengths.size() != starts.size()) {
      throw error(PLUMB_ERR_SIZE, "plumb::layout::indexed: give as many lengths as starts");
    }
    const auto length_of = [&](std::size_t i) { return lengths.empty() ? 1 : lengths[i]; };
    std::vector<std::int64_t> offsets(starts.size());
    std::vector<std::int64_t> counts(starts.size());
    for (std::size_t i = 0; i < starts.size(); ++i) {
      offsets[i] = detail::bytes_of<T>(starts[i]);
      counts[i] = detail::adjacent<T>(length_of(i)).count;
    }
    layout made;
    check(plumb_layout_indexed(element_type<T> != detail::no_type ? element_type<T> : PLUMB_BYTE,
                               std::ssize(starts), offsets.data(), counts.data(), &made.handle_));
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (length_of(i) == 0) continue;
      made.reach_ = {made.size() + length_of(i), std::min(made.reach_.first, starts[i]),
                     std::max(made.reach_.end, starts[i] + length_of(i))};
    }
    return made;
  }

  layout(layout&& other) noexcept
      : handle_(std::exchange(other.handle_, {})), reach_(std::exchange(other.reach_, {})) {}
  layout& operator=(layout other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(reach_, other.reach_);
    return *this;
  }
  ~layout() { plumb_layout_free(&handle_); }

  // The number of elements.
  std::int64_t size() const { return reach_.count; }
  plumb_layout handle() const { return handle_; }

  // As the target of an operation, counted from an index or an address in the window.
  detail::target<T> at(detail::place<T> start) const { return {start, handle_}; }

  // As a local buffer, counted from element `start` of `memory`, which must hold all of it.
  template <class Range>
  auto over(Range&& memory, std::int64_t start = 0) const {
    using element = typename decltype(std::span(memory))::element_type;
    static_assert(std::is_same_v<std::remove_const_t<element>, T>,
                  "the memory must have the layout's element type");
    static_assert(std::ranges::borrowed_range<Range>,
                  "the result refers to the memory, so that cannot be a temporary; give it a name");
    const detail::buffer<element> all(memory);
    if (start < 0 || start > all.count || reach_.first < -start || reach_.end > all.count - start) {
      throw error(PLUMB_ERR_RANGE, "plumb::layout::over: the layout reaches outside the memory");
    }
    return detail::buffer<element>(all.data + start, handle_, size());
  }

 private:
  // The `count` elements, and the start, lie in [first, end]. The arithmetic on these cannot
  // overflow: it comes after the library has accepted the same layout in bytes.
  struct reach {
    std::int64_t count = 0;
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  layout() { detail::require_transferable<T>(); }

  static layout repeated(plumb_layout block, reach each, std::int64_t count, std::int64_t stride) {
    layout made;
    check(plumb_layout_strided(block, count, detail::bytes_of<T>(stride), &made.handle_));
    if (count == 0 || each.count == 0) return made;
    const std::int64_t last = (count - 1) * stride;
    made.reach_ = {count * each.count, std::min(each.first, each.first + last),
                   std::max(each.end, each.end + last)};
    return made;
  }

  plumb_layout handle_{};
  reach reach_;
};

}  // namespace plumb
