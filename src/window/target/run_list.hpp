#pragma once

#include <cstdint>

#include "base/status.hpp"
#include "datatype/run.hpp"
#include "window/target/served_window.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// The places in a window that one record names: a view of its header and payload.
class RunList {
 public:
  // Succeeds only if every run is well formed and inside the window, and together they have
  // `header.argument` bytes, at most `limit`.
  [[gnu::always_inline]] Status read(const MessageHeader& header, ConstBytes payload,
                                     const ServedWindow& window, std::uint64_t limit) {
    only_ = {
        .offset = static_cast<std::int64_t>(header.offset), .block = header.argument, .count = 1};
    data_ = payload;
    const bool plain = !header.has(kScattered) && !window.dynamic && header.argument - 1 < limit &&
                       Region{0, window.bytes}.holds(header.offset, header.argument);
    return plain ? Status() : read_in_full(header, window, limit);
  }

  std::size_t size() const { return size_; }
  Run operator[](std::size_t index) const {
    if (encoded_.empty()) return only_;
    const WireRun run = decode_run(&encoded_[index * kWireRunBytes]);
    return {.offset = run.offset, .block = run.block, .count = run.count, .stride = run.stride};
  }
  // The payload behind the list.
  ConstBytes data() const { return data_; }

 private:
  Status read_in_full(const MessageHeader& header, const ServedWindow& window, std::uint64_t limit);

  std::size_t size_ = 1;
  Run only_;
  ConstBytes encoded_;
  ConstBytes data_;
};

Status malformed(const MessageHeader& header, std::string_view what);

}  // namespace plumb::core
