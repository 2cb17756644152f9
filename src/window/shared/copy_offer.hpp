#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "transports/transport.hpp"
#include "wire/codec.hpp"

// An origin offers part of a long copy to a target that is polling anyway, so that two processors
// work on it. Whichever of them is free first claims that part.

namespace plumb::core {

// The payload of a `help` record.
struct CopyOffer {
  Direction direction = Direction::put;
  std::uint64_t address = 0;  // Of the origin's buffer.
  std::uint64_t token = 0;    // Not 0, and not that of another offer to this target.

  ByteString encode() const {
    return WireWriter().put_flag(direction == Direction::get).put(address).put(token).take();
  }
  static std::optional<CopyOffer> decode(ConstBytes bytes) {
    WireReader reader(bytes);
    const CopyOffer offer{reader.get_flag() ? Direction::get : Direction::put,
                          reader.get<std::uint64_t>(), reader.get<std::uint64_t>()};
    if (!reader.finished() || offer.token == 0) return {};
    return offer;
  }
};

// The one offer that a target has open, in memory that its node shares. All zeroes is none.
// Relaxed: it only decides who copies, and the record and its answer order the data.
class OpenOffer {
 public:
  bool make(std::uint64_t token) { return replace(0, token); }
  // Succeeds once for each offer.
  bool claim(std::uint64_t token) { return replace(token, 0); }

 private:
  bool replace(std::uint64_t old, std::uint64_t token) {
    return token_.compare_exchange_strong(old, token, std::memory_order_relaxed);
  }

  std::atomic<std::uint64_t> token_;
};

}  // namespace plumb::core
