#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/bytes.hpp"

// Integers as little-endian bytes at any address, whatever the host's order.

namespace plumb::core {

template <class T>
concept WireScalar = (std::integral<T> || std::is_enum_v<T>)&&!std::same_as<T, bool>;

template <WireScalar T>
void store_le(std::byte* to, T value) {
  if constexpr (std::endian::native == std::endian::little) {
    std::memcpy(to, &value, sizeof value);
  } else {
    const auto bits = static_cast<std::uint64_t>(value);
    for (std::size_t i = 0; i < sizeof value; ++i) to[i] = static_cast<std::byte>(bits >> (8 * i));
  }
}

template <WireScalar T>
T load_le(const std::byte* from) {
  if constexpr (std::endian::native == std::endian::little) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
  } else {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < sizeof(T); ++i) {
      bits |= std::to_integer<std::uint64_t>(from[i]) << (8 * i);
    }
    return static_cast<T>(bits);
  }
}

class WireWriter {
 public:
  template <WireScalar T>
  WireWriter& put(T value) {
    bytes_.resize(bytes_.size() + sizeof value);
    store_le(bytes_.data() + bytes_.size() - sizeof value, value);
    return *this;
  }
  WireWriter& put_flag(bool value) { return put(static_cast<std::uint8_t>(value)); }
  WireWriter& put_raw(ConstBytes bytes) {
    for (const std::byte byte : bytes) bytes_.push_back(byte);
    return *this;
  }
  // With a 32-bit length in front.
  WireWriter& put_bytes(ConstBytes bytes) {
    return put(static_cast<std::uint32_t>(bytes.size())).put_raw(bytes);
  }
  WireWriter& put_text(std::string_view text) { return put_bytes(std::as_bytes(std::span(text))); }

  ByteString take() { return std::move(bytes_); }

 private:
  ByteString bytes_;
};

// A read past the end gives zeroes and clears ok(), so a decoder checks once, before it acts.
class WireReader {
 public:
  explicit WireReader(ConstBytes bytes) : rest_(bytes) {}

  template <WireScalar T>
  T get() {
    const ConstBytes bytes = get_raw(sizeof(T));
    return bytes.empty() ? T{} : load_le<T>(bytes.data());
  }
  bool get_flag() { return get<std::uint8_t>() != 0; }
  // The views are into the reader's input.
  ConstBytes get_raw(std::size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const ConstBytes bytes = rest_.first(size);
    rest_ = rest_.subspan(size);
    return bytes;
  }
  ConstBytes get_bytes() { return get_raw(get<std::uint32_t>()); }
  std::string_view get_text() {
    const ConstBytes bytes = get_bytes();
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  bool ok() const { return ok_; }
  bool finished() const { return ok_ && rest_.empty(); }
  ConstBytes rest() const { return rest_; }

 private:
  ConstBytes rest_;
  bool ok_ = true;
};

}  // namespace plumb::core
