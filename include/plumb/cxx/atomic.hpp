// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <plumb/cxx/element.hpp>
#include <plumb/cxx/error.hpp>
#include <plumb/cxx/in_caller.hpp>
#include <type_traits>

namespace plumb {

// One element of a window, with the members of std::atomic_ref; window::atomic() makes it. Each
// member needs a lock on the element's rank, and is complete there when it returns. It orders no
// other operation, so none takes a memory order.
template <class T>
class atomic_ref {
 public:
  using value_type = T;

  atomic_ref(const atomic_ref&) = default;
  atomic_ref& operator=(const atomic_ref&) = delete;

  PLUMB_IN_CALLER T load() const { return fetch<PLUMB_NO_OP>(T{}); }
  PLUMB_IN_CALLER void store(T value) const { exchange(value); }
  PLUMB_IN_CALLER T exchange(T value) const { return fetch<PLUMB_REPLACE>(value); }

  // Compares bits. If they differ, `expected` receives the element's value.
  PLUMB_IN_CALLER bool compare_exchange_strong(T& expected, T desired) const {
    static_assert(bits != detail::no_type &&
                      (std::is_arithmetic_v<T> || std::has_unique_object_representations_v<T>),
                  "compare_exchange needs a type of 1, 2, 4 or 8 bytes that is aligned to its size "
                  "and has no padding");
    const T wanted = expected;
    check(plumb_atomic_compare_and_swap(window_, rank_, offset_, std::addressof(desired),
                                        std::addressof(wanted), std::addressof(expected), bits));
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): as std::atomic_ref compares.
    return std::memcmp(std::addressof(wanted), std::addressof(expected), sizeof(T)) == 0;
  }
  // Never fails spuriously either.
  PLUMB_IN_CALLER bool compare_exchange_weak(T& expected, T desired) const {
    return compare_exchange_strong(expected, desired);
  }

  // These return the value before. Integers wrap around.
  PLUMB_IN_CALLER T fetch_add(T value) const { return fetch<PLUMB_SUM>(value); }
  PLUMB_IN_CALLER T fetch_sub(T value) const { return fetch_add(negated(value)); }
  PLUMB_IN_CALLER T fetch_and(T value) const { return fetch<PLUMB_BAND>(value); }
  PLUMB_IN_CALLER T fetch_or(T value) const { return fetch<PLUMB_BOR>(value); }
  PLUMB_IN_CALLER T fetch_xor(T value) const { return fetch<PLUMB_BXOR>(value); }
  PLUMB_IN_CALLER T fetch_min(T value) const { return fetch<PLUMB_MIN>(value); }
  PLUMB_IN_CALLER T fetch_max(T value) const { return fetch<PLUMB_MAX>(value); }

  PLUMB_IN_CALLER operator T() const { return load(); }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): as in std::atomic_ref.
  PLUMB_IN_CALLER T operator=(T value) const {
    store(value);
    return value;
  }
  PLUMB_IN_CALLER T operator+=(T value) const { return added(fetch_add(value), value); }
  PLUMB_IN_CALLER T operator-=(T value) const { return *this += negated(value); }
  PLUMB_IN_CALLER T operator&=(T value) const { return static_cast<T>(fetch_and(value) & value); }
  PLUMB_IN_CALLER T operator|=(T value) const { return static_cast<T>(fetch_or(value) | value); }
  PLUMB_IN_CALLER T operator^=(T value) const { return static_cast<T>(fetch_xor(value) ^ value); }
  PLUMB_IN_CALLER T operator++() const requires std::integral<T> { return *this += 1; }
  PLUMB_IN_CALLER T operator--() const requires std::integral<T> { return *this -= 1; }
  PLUMB_IN_CALLER T operator++(int) const requires std::integral<T> { return fetch_add(1); }
  PLUMB_IN_CALLER T operator--(int) const requires std::integral<T> { return fetch_sub(1); }

 private:
  template <class>
  friend class window;

  // The unsigned integer that T can be moved and compared as, if there is one.
  static constexpr plumb_type bits = std::alignment_of_v<T> == sizeof(T)
                                         ? detail::integer_of(PLUMB_UINT8, sizeof(T))
                                         : detail::no_type;

  atomic_ref(plumb_window handle, int rank, std::int64_t offset)
      : window_(handle), rank_(rank), offset_(offset) {}

  template <plumb_op Op>
  PLUMB_IN_CALLER T fetch(T value) const {
    constexpr bool as_bits =
        Op <= PLUMB_REPLACE && element_type<T> == detail::no_type && bits != detail::no_type;
    if constexpr (!as_bits) detail::require_reducible<T, Op>();
    T before = value;
    check(plumb_atomic_fetch_and_op(window_, rank_, offset_, std::addressof(value),
                                    std::addressof(before), as_bits ? bits : element_type<T>, Op));
    return before;
  }

  static T added(T one, T other) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<std::uint64_t>(one) + static_cast<std::uint64_t>(other));
    } else {
      return one + other;
    }
  }
  static T negated(T value) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(-static_cast<std::uint64_t>(value));
    } else {
      return -value;
    }
  }

  plumb_window window_;
  int rank_;
  std::int64_t offset_;
};

}  // namespace plumb
