// Part of <plumb/plumb.hpp>: the two ends of a transfer. Programs do not name the types in
// `detail`; their arguments convert to them.

#pragma once

#include <plumb/plumb.h>

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <plumb/cxx/element.hpp>
#include <span>
#include <type_traits>

namespace plumb {
namespace detail {

// `start + count * size`. On overflow it is a value that the library refuses, never a wrapped one.
template <std::integral Count>
constexpr std::int64_t advanced(std::int64_t start, Count count, std::size_t size) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || __builtin_add_overflow(start, bytes, &bytes)) {
    return std::numeric_limits<std::int64_t>::max();
  }
  return bytes;
}

template <class T, std::integral Count>
constexpr std::int64_t bytes_of(Count count) {
  return advanced(0, count, sizeof(T));
}

template <class T>
plumb_layout adjacent(std::int64_t count) {
  return element_type<T> != no_type ? plumb_contiguous(count, element_type<T>)
                                    : plumb_contiguous(bytes_of<T>(count), PLUMB_BYTE);
}

}  // namespace detail

// Where a T lies in one rank's part of a dynamic window. It can be sent to other ranks.
template <class T>
struct address {
  std::int64_t offset = 0;

  address operator+(std::integral auto count) const {
    return {detail::advanced(offset, count, sizeof(T))};
  }
  bool operator==(const address&) const = default;
};

namespace detail {

// A place in a window: an index or an address.
template <class T>
struct place {
  place(std::integral auto index) : offset(bytes_of<T>(index)) {}
  place(address<T> where) : offset(where.offset) {}

  std::int64_t offset;
};

// A place, or a layout at one.
template <class T>
struct target {
  template <std::convertible_to<place<T>> Place>
  target(Place start) : offset(place<T>(start).offset) {}
  target(place<T> start, plumb_layout elements) : offset(start.offset), layout(elements) {}

  std::int64_t offset;
  plumb_layout layout{};  // Null for as many adjacent elements as the other end has.
};

template <class Object, class T>
concept object_for = std::is_same_v<std::remove_cvref_t<Object>, std::remove_const_t<T>> &&
    std::is_convertible_v<std::add_pointer_t<Object>, T*>;
template <class Range, class T>
concept range_for = std::is_constructible_v<std::span<T>, Range&>;

// std::dynamic_extent, unless the type fixes the length.
template <class Range>
inline constexpr std::size_t extent_of = decltype(std::span(std::declval<Range&>()))::extent;

// A computed number, such as an int for a window of doubles. A fraction is never cut off.
template <class Number, class T>
concept number_for = std::is_const_v<T> && std::is_arithmetic_v<Number> && !object_for<Number, T> &&
                     std::is_convertible_v<Number, T> &&
                     !(std::is_floating_point_v<Number> && std::is_integral_v<T>);

// Local memory, which is const for a source: one object, a contiguous range, or a layout over one.
template <class T>
struct buffer {
  using value_type = std::remove_const_t<T>;

  buffer() = default;

  template <object_for<T> Object>
  buffer(Object&& object) : data(std::addressof(object)), count(1) {
    require_lasting<std::is_lvalue_reference_v<Object> || is_short_source(1)>();
  }

  // `converted` lasts until the end of the caller's expression.
  template <number_for<T> Number, class Converted = value_type>
  buffer(Number&& number, Converted&& converted = {}) : data(std::addressof(converted)), count(1) {
    require_lasting<is_short_source(1)>();
    converted = static_cast<value_type>(number);
  }

  template <range_for<T> Range>
  buffer(Range&& range) {
    require_lasting<std::ranges::borrowed_range<Range> || is_short_source(extent_of<Range>)>();
    const std::span<T> all(range);
    data = all.data();
    count = std::ssize(all);
  }

  buffer(T* start, plumb_layout elements, std::int64_t total)
      : data(start), count(total), layout(elements) {}
  // A template, so that it is no copy constructor when T is not const.
  template <std::same_as<value_type> Writable>
  buffer(const buffer<Writable>& other)
      : data(other.data), count(other.count), layout(other.layout) {}

  plumb_layout elements() const { return layout.id != 0 ? layout : adjacent<value_type>(count); }

  T* data = nullptr;
  std::int64_t count = 0;
  plumb_layout layout{};  // Null for adjacent elements.

 private:
  // The library has taken these when the call returns.
  static constexpr bool is_short_source(std::size_t elements) {
    return std::is_const_v<T> && elements <= PLUMB_SHORT_SOURCE / sizeof(T);
  }

  template <bool Lasting>
  static constexpr void require_lasting() {
    static_assert(
        Lasting,
        "an operation uses its buffers until it completes, so a buffer cannot be a "
        "temporary, unless it is a source whose type has at most 64 bytes; give it a name");
  }
};

}  // namespace detail
}  // namespace plumb
