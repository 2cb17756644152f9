#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.hpp"

namespace plumb::core {

// A power of two. All alignment arithmetic lives here.
class Alignment {
 public:
  constexpr Alignment() = default;

  static constexpr std::optional<Alignment> from(std::uint64_t bytes) {
    if (!std::has_single_bit(bytes)) return std::nullopt;
    return Alignment(bytes);
  }
  template <std::uint64_t kBytes>
  static constexpr Alignment exactly() {
    static_assert(std::has_single_bit(kBytes));
    return Alignment(kBytes);
  }
  template <class T>
  static constexpr Alignment of() {
    return exactly<alignof(T)>();
  }
  // The largest alignment that `value` has. Zero has them all.
  static constexpr Alignment found_in(std::uint64_t value) {
    return Alignment(value == 0 ? std::uint64_t{1} << 63 : value & -value);
  }

  constexpr std::uint64_t bytes() const { return bytes_; }
  constexpr bool divides(std::uint64_t value) const { return excess(value) == 0; }
  bool holds_for(const void* pointer) const { return divides(address_of(pointer)); }

  // The distances from `value` down and up to a multiple. Neither can overflow.
  constexpr std::uint64_t excess(std::uint64_t value) const { return value & (bytes_ - 1); }
  constexpr std::uint64_t padding(std::uint64_t value) const { return excess(-value); }

  constexpr std::uint64_t round_down(std::uint64_t value) const { return value - excess(value); }
  // The caller has bounded `value`, so that the sum fits.
  constexpr std::uint64_t round_up(std::uint64_t value) const { return value + padding(value); }

  constexpr auto operator<=>(const Alignment&) const = default;

 private:
  explicit constexpr Alignment(std::uint64_t bytes) : bytes_(bytes) {}
  std::uint64_t bytes_ = 1;
};

// Words that different processors write lie this far apart: prefetchers fetch lines in pairs.
inline constexpr std::size_t kLineBytes = 128;
inline constexpr Alignment kLineAlignment = Alignment::exactly<kLineBytes>();
inline constexpr Alignment kMaxAlignment = Alignment::exactly<kGiB>();

}  // namespace plumb::core
