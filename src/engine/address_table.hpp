#pragma once

#include <cstdint>
#include <optional>

#include "memory/segment.hpp"
#include "wire/address.hpp"
#include "wire/codec.hpp"

namespace plumb::core {

// The addresses of the processes that were wired up together, by their entry numbers. It is one
// run of bytes that never changes, so the ranks of a node map one copy and any thread may read it:
//
//   | count | a row for each entry | the encoded addresses |
class AddressTable {
 public:
  class Writer {
   public:
    // Entries with the same `domain` can map each other's memory.
    void add(EndpointAddress address, int domain);
    ByteString finish() const;

   private:
    struct Row {
      ProcessId process;
      std::uint64_t node;
      std::uint64_t address_start;
      int domain;
    };

    std::vector<Row> rows_;
    ByteString addresses_;
  };

  // Of what a Writer has made.
  explicit AddressTable(ByteString image) : own_(std::move(image)), image_(own_) {}
  explicit AddressTable(Mapping image)
      : shared_(std::move(image)), image_(shared_.data(), shared_.size()) {}

  int size() const { return load_le<int>(image_.data()); }
  std::optional<int> find(ProcessId process) const;

  ProcessId process(int entry) const { return field<ProcessId>(entry, kProcess); }
  // As node_digest().
  std::uint64_t node(int entry) const { return field<std::uint64_t>(entry, kNode); }
  int domain(int entry) const { return field<int>(entry, kDomain); }
  // Without its representation, which wire-up has checked.
  EndpointAddress address(int entry) const;

 private:
  static constexpr std::size_t kCountBytes = 8;
  // Where a row's fields lie. The last is the entry that has this place in the order of processes.
  static constexpr std::size_t kProcess = 0, kNode = 8, kAddress = 16, kDomain = 24, kSorted = 28;
  static constexpr std::size_t kRowBytes = 32;

  template <class Field>
  Field field(int entry, std::size_t position) const {
    return load_le<Field>(&image_[kCountBytes + kRowBytes * entry + position]);
  }

  ByteString own_;
  Mapping shared_;
  ConstBytes image_;  // One of those two.
};

}  // namespace plumb::core
