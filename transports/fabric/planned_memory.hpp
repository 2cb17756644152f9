#pragma once

#include "transports/fabric/copy.hpp"
#include "transports/fabric/fabric.hpp"

namespace plumb::core::fabric {

// A fabric's RemoteMemory. It joins and cuts the core's pieces into copies that the library can
// take. Where the library needs local buffers registered, it takes the first of these that works:
//
//   1. Little data passes through a packet.
//   2. One registration covers all the pieces: a kept one, or a new one if they lie close together.
//   3. A long piece has a registration of its own.
//   4. The data passes through packets, however long it is.
class PlannedMemory : public RemoteMemory {
 public:
  PlannedMemory(const PlannedMemory&) = delete;
  PlannedMemory& operator=(const PlannedMemory&) = delete;
  ~PlannedMemory() override { batch_->abandoned = true; }

  Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) final;
  Result<bool> settle() final;

 protected:
  PlannedMemory(Pins& pins, const CopyLimits& limits) : pins_(pins), limits_(limits) {}

  const BatchPtr& batch() const { return batch_; }

 private:
  // False is back-pressure.
  virtual Result<bool> post(const Copy& copy) = 0;
  // Makes the batch wait until all that was posted is complete at the peer. False is back-pressure.
  virtual Result<bool> flush() { return true; }

  PinPtr pin_for_all(Direction direction, std::span<const CopyPiece> pieces);
  bool is_staged(const PinPtr& pin) const { return limits_.needs_pins && pin == nullptr; }
  std::size_t most_bytes(bool staged) const;
  std::size_t gather(std::span<const CopyPiece> pieces, Copy& copy) const;
  Status post_rest();

  Pins& pins_;
  const CopyLimits& limits_;
  BatchPtr batch_ = std::make_shared<Batch>();

  // What is not yet posted of a piece that goes by itself.
  CopyPiece rest_;
  Direction rest_direction_ = Direction::put;
  PinPtr rest_pin_;

  // After back-pressure, the core offers the same pieces again; they need no second registration.
  const CopyPiece* refused_ = nullptr;
  PinPtr refused_pin_;
};

}  // namespace plumb::core::fabric
