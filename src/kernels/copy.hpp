#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"
#include "datatype/cursor.hpp"

// Copies between buffers at any address. Null is fine where nothing is copied. Overlap gives
// unspecified bytes, never undefined behaviour.

namespace plumb::core {

// Inline for small sizes, and free of memcpy's cliffs at unlucky offsets for large ones.
void copy_bytes(void* to, const void* from, std::size_t bytes);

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
