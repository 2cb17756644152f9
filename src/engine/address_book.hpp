#pragma once

#include <optional>
#include <vector>

#include "engine/address_table.hpp"

namespace plumb::core {

// The transports that wire-up has chosen from this process to another.
class Links {
 public:
  std::optional<TransportId> messenger() const { return unless_none(messenger_); }
  std::optional<TransportId> copier() const { return unless_none(copier_); }
  void set_messenger(TransportId id) { messenger_ = id; }
  void set_copier(TransportId id) { copier_ = id; }

 private:
  static std::optional<TransportId> unless_none(TransportId id) {
    return id != TransportId::self ? std::optional(id) : std::nullopt;
  }

  // Not optional, since these two bytes are all that a process keeps of one that it never meets.
  TransportId messenger_ = TransportId::self;
  TransportId copier_ = TransportId::self;
};

// What one wire-up has found. It never changes.
struct AddressBook {
  std::uint64_t id;  // The same in all its processes.
  AddressTable table;
  int own_entry;
  std::vector<Links> links;  // By entry.
};

}  // namespace plumb::core
