#pragma once

#include <cstring>

#include "transports/fabric/copy.hpp"
#include "transports/fabric/pool.hpp"

namespace plumb::core::fabric {

// What a send or a copy holds until it ends.
struct Held {
  BatchPtr batch;  // Null until the library has taken it.
  Packet* packet = nullptr;
  PinPtr pin;
  bool unpacks = false;  // It is a staged get, whose data belongs in `results`.
  Segments results;
};

// The operations of one fabric, and its packets. `Operation` has a Held named `held`, beside what
// its library needs. Each one from begin_...() goes to posted() and later end(), or to cancel().
template <class Operation, std::size_t kPackets>
class Operations {
 public:
  Pool<Packet, kPackets>& packets() { return packets_; }
  bool any_under_way() const { return operations_.any_out(); }

  Bytes blank_packet() {
    if (operations_.next() == nullptr || packets_.next() == nullptr) return {};
    return packets_.next()->bytes;
  }

  // Of the blank packet.
  Operation& begin_send() {
    Operation& operation = *operations_.take();
    operation.held.packet = packets_.take();
    return operation;
  }

  // Null is back-pressure.
  Operation* begin_flush() { return operations_.next() != nullptr ? operations_.take() : nullptr; }

  // The same. If the copy is staged, the library gets the operation's packet as its local buffer.
  Operation* begin_copy(const Copy& copy) {
    // Copies to one stopped peer must leave packets for messages to the others.
    if (operations_.next() == nullptr || (copy.staged && packets_.left() <= kSendPackets / 2)) {
      return nullptr;
    }
    Operation* operation = operations_.take();
    Held& held = operation->held;
    held.pin = copy.pin;
    if (!copy.staged) return operation;
    held.packet = packets_.take();
    held.unpacks = copy.direction == Direction::get;
    if (held.unpacks) {
      held.results = copy.local;
    } else {
      move_data(Direction::put, copy.local, *held.packet);
    }
    return operation;
  }

  void posted(Operation& operation, const BatchPtr& batch) {
    operation.held.batch = batch;
    ++batch->pending;
  }

  void end(Operation& operation, const Status& outcome) {
    const Held& held = operation.held;
    // A RemoteMemory that has ended no longer keeps its buffers.
    if (held.unpacks && outcome.ok() && !held.batch->abandoned) {
      move_data(Direction::get, held.results, *held.packet);
    }
    held.batch->end(outcome);
    cancel(operation);
  }

  void cancel(Operation& operation) {
    Held& held = operation.held;
    if (held.packet != nullptr) packets_.give_back(std::exchange(held.packet, nullptr));
    held.batch.reset();
    held.pin.reset();
    held.unpacks = false;
    operations_.give_back(&operation);
  }

  // As the fabric ends: pins must go before what made them.
  void drop_pins() {
    for (Operation& operation : operations_.all()) operation.held.pin.reset();
  }

 private:
  static void move_data(Direction direction, const Segments& local, Packet& packet) {
    std::byte* staged = packet.bytes.data();
    for (const auto& [address, bytes] : local.all()) {
      if (direction == Direction::put) {
        std::memcpy(staged, pointer_to(address), bytes);
      } else {
        std::memcpy(pointer_to(address), staged, bytes);
      }
      staged += bytes;
    }
  }

  Pool<Packet, kPackets> packets_;
  Pool<Operation, kMaxOperations> operations_;
};

}  // namespace plumb::core::fabric
