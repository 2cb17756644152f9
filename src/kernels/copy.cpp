#include "kernels/copy.hpp"

namespace plumb::core {
namespace {

// With a constant `kBlock`, copy_bytes is a load and a store; 0 stands for any size.
template <std::size_t kBlock>
void copy_each_row(void* to, std::int64_t to_stride, const void* from, std::int64_t from_stride,
                   std::size_t block, std::size_t count) {
#pragma GCC unroll 4
  for (std::size_t row = 0; row < count; ++row) {
    copy_bytes(to, from, kBlock != 0 ? kBlock : block);
    to = displaced(to, to_stride);
    from = displaced(from, from_stride);
  }
}

void copy_fields(void* to, std::int64_t to_stride, const void* from, std::int64_t from_stride,
                 std::size_t count, const ElementInfo& pair) {
  copy_rows(to, to_stride, from, from_stride, pair.value_bytes, count);
  copy_rows(displaced(to, pair.index_offset), to_stride, displaced(from, pair.index_offset),
            from_stride, pair.data_end - pair.index_offset, count);
}

Cursor over_bytes(std::size_t bytes) { return Cursor({&Layout::of(Element::byte), bytes}); }

}  // namespace

void copy_rows(void* to, std::int64_t to_stride, const void* from, std::int64_t from_stride,
               std::size_t block, std::size_t count) {
  if (count == 1) {
    copy_bytes(to, from, block);
    return;
  }
  const auto copy = block > kMostInlineBytes ? copy_long_rows
                    : block == 8             ? copy_each_row<8>
                    : block == 4             ? copy_each_row<4>
                    : block == 16            ? copy_each_row<16>
                    : block == 2             ? copy_each_row<2>
                    : block == 1             ? copy_each_row<1>
                                             : copy_each_row<0>;
  copy(to, to_stride, from, from_stride, block, count);
}

void copy_elements(void* to, const void* from, std::size_t bytes, Element element) {
  const ElementInfo& info = info_of(element);
  if (info.padded) {
    copy_fields(to, info.size, from, info.size, bytes / info.size, info);
  } else {
    copy_bytes(to, from, bytes);
  }
}

void copy_shaped(void* to, Cursor& to_cursor, const void* from, Cursor& from_cursor,
                 std::uint64_t bytes, Element element) {
  const bool padded = info_of(element).padded;
  zip(to_cursor, from_cursor, bytes, [&](const Run& written, const Run& read) {
    std::byte* out = displaced(to, written.offset);
    const std::byte* in = displaced(from, read.offset);
    if (!padded) {
      copy_rows(out, written.stride, in, read.stride, read.block, read.count);
      return;
    }
    for (std::uint64_t row = 0; row < read.count; ++row) {
      copy_elements(out, in, read.block, element);
      out = displaced(out, written.stride);
      in = displaced(in, read.stride);
    }
  });
}

void pack(Bytes to, const void* from, Cursor& from_cursor, Element element) {
  Cursor to_cursor = over_bytes(to.size());
  copy_shaped(to.data(), to_cursor, from, from_cursor, to.size(), element);
}

void unpack(void* to, Cursor& to_cursor, ConstBytes from, Element element) {
  Cursor from_cursor = over_bytes(from.size());
  copy_shaped(to, to_cursor, from.data(), from_cursor, from.size(), element);
}

}  // namespace plumb::core
