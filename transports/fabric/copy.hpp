#pragma once

#include <array>

#include "transports/fabric/pins.hpp"

namespace plumb::core::fabric {

// A scatter list.
class Segments {
 public:
  static constexpr std::size_t kMost = 8;

  struct Segment {
    std::uint64_t address;
    std::size_t bytes;
  };

  std::span<const Segment> all() const { return std::span(segments_).first(count_); }
  bool has_room_for(std::uint64_t address, std::size_t most) const {
    return count_ < most || continues_at(address);
  }
  void add(std::uint64_t address, std::size_t bytes) {
    if (continues_at(address)) {
      segments_[count_ - 1].bytes += bytes;
    } else {
      segments_[count_++] = {address, bytes};
    }
  }

 private:
  bool continues_at(std::uint64_t address) const {
    return count_ > 0 && segments_[count_ - 1].address + segments_[count_ - 1].bytes == address;
  }

  std::array<Segment, kMost> segments_{};
  std::size_t count_ = 0;
};

// One put or get of a library.
struct Copy {
  Direction direction = Direction::put;
  Segments local{};
  Segments remote{};
  std::size_t bytes = 0;
  PinPtr pin{};         // Of the local segments, if the library needs that.
  bool staged = false;  // It would, but they pass through a packet instead.
};

// What a library can do in one Copy.
struct CopyLimits {
  std::size_t local_segments = 1;  // 1 to Segments::kMost.
  std::size_t remote_segments = 1;
  std::size_t bytes = std::numeric_limits<std::size_t>::max();
  bool needs_pins = false;  // Local buffers must be registered.
};

}  // namespace plumb::core::fabric
