#pragma once

#include <array>
#include <cstdint>

#include "transports/transport.hpp"
#include "window/access/access.hpp"

namespace plumb::core {

// Whether the kernel would be slow to copy between these two addresses.
bool suffers_4k_aliasing(Direction direction, const CopyPiece& piece);

// Carries one put or get over a copy transport. What meets the transport's alignment goes as it
// lies. A local buffer that misses it is bounced, and a misaligned head or tail at the target goes
// by message, so that no neighbour is ever written.
class Copier {
 public:
  // The route's part: how to use the transport, and how to send a fragment.
  class Carrier {
   public:
    // Starts all the pieces.
    virtual Status start(Direction direction, std::span<const CopyPiece> pieces) = 0;
    // Waits until all that was started is complete.
    virtual Status settle() = 0;
    virtual Status send(const Access& fragment) = 0;

   protected:
    ~Carrier() = default;
  };

  // `window_address` is where offset 0 lies in the target's process. `by_processor`: the kernel
  // copies with the processor, which is slow at some distances between the two buffers.
  Copier(Carrier& carrier, std::uint64_t window_address, Alignment alignment, bool by_processor)
      : carrier_(carrier),
        window_address_(window_address),
        alignment_(alignment),
        by_processor_(by_processor) {}

  Status run(const Access& access);
  Status run(Direction direction, const CopyPiece& block);

  bool bounced() const { return bounced_; }
  bool copied() const { return copied_; }

 private:
  Status add(CopyPiece block);
  Status send_fragment(const CopyPiece& fragment);
  Status bounce(const CopyPiece& piece);
  Status start_batch();

  Carrier& carrier_;
  std::uint64_t window_address_;
  Alignment alignment_;
  bool by_processor_;
  Direction direction_ = Direction::put;
  std::array<CopyPiece, 64> batch_;
  std::size_t batched_ = 0;
  bool bounced_ = false;
  bool copied_ = false;
};

}  // namespace plumb::core
