#pragma once

#include <cstdint>

#include "base/status.hpp"
#include "datatype/run.hpp"
#include "window/served_window.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// The places in a window that one record names: a view of its header and payload.
class RunList {
 public:
  // Succeeds only if every run is well formed and inside the window, and together they have
  // `header.argument` bytes, at most `limit`.
  Status read(const MessageHeader& header, ConstBytes payload, const ServedWindow& window,
              std::uint64_t limit);

  std::size_t size() const { return size_; }
  Run operator[](std::size_t index) const {
    if (encoded_.empty()) return only_;
    const WireRun run = decode_run(&encoded_[index * kWireRunBytes]);
    return {.offset = run.offset, .block = run.block, .count = run.count, .stride = run.stride};
  }
  // The payload behind the list.
  ConstBytes data() const { return data_; }

 private:
  std::size_t size_ = 1;
  Run only_;
  ConstBytes encoded_;
  ConstBytes data_;
};

Status malformed(const MessageHeader& header, std::string_view what);

}  // namespace plumb::core
