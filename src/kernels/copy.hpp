#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"
#include "datatype/cursor.hpp"
#include "kernels/cell.hpp"

// Copies between buffers at any address. Null is fine where nothing is copied. Overlap gives
// unspecified bytes, never undefined behaviour.

namespace plumb::core {

inline constexpr std::size_t kMostInlineBytes = 16;

// More than kMostInlineBytes.
void copy_long(void* to, const void* from, std::size_t bytes);
void copy_long_rows(void* to, std::int64_t to_stride, const void* from, std::int64_t from_stride,
                    std::size_t block, std::size_t count);

// Between one and two cells. A single cell is stored once: a program that polls it may already have
// reset it by the time of a second store.
template <class Cell>
[[gnu::always_inline]] inline void copy_cells(void* to, const void* from, std::size_t bytes) {
  const auto rest = static_cast<std::int64_t>(bytes - sizeof(Cell));
  store_cell(to, load_cell<Cell>(from));
  if (rest != 0) store_cell(displaced(to, rest), load_cell<Cell>(displaced(from, rest)));
}

// Inline for small sizes, and free of memcpy's cliffs at unlucky offsets for large ones.
[[gnu::always_inline]] inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes == sizeof(std::uint64_t)) [[likely]] {
    store_cell(to, load_cell<std::uint64_t>(from));
  } else if (bytes > kMostInlineBytes) {
    copy_long(to, from, bytes);
  } else if (bytes > sizeof(std::uint64_t)) {
    copy_cells<std::uint64_t>(to, from, bytes);
  } else if (bytes >= sizeof(std::uint32_t)) {
    copy_cells<std::uint32_t>(to, from, bytes);
  } else if (bytes >= sizeof(std::uint16_t)) {
    copy_cells<std::uint16_t>(to, from, bytes);
  } else if (bytes != 0) {
    store_cell(to, load_cell<std::uint8_t>(from));
  }
}

// `count` blocks of `block` bytes.
void copy_rows(void* to, std::int64_t to_stride, const void* from, std::int64_t from_stride,
               std::size_t block, std::size_t count);

// Moves the next `bytes` bytes and advances the cursors. If `element` is a padded pair, the cursors
// walk elementwise layouts, and padding is neither read nor written.
void copy_shaped(void* to, Cursor& to_cursor, const void* from, Cursor& from_cursor,
                 std::uint64_t bytes, Element element = Element::byte);

// The same, with one side contiguous.
void pack(Bytes to, const void* from, Cursor& from_cursor, Element element = Element::byte);
void unpack(void* to, Cursor& to_cursor, ConstBytes from, Element element = Element::byte);

// Adjacent elements, without their padding.
void copy_elements(void* to, const void* from, std::size_t bytes, Element element);

}  // namespace plumb::core
