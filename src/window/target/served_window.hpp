#pragma once

#include <cstdint>
#include <map>

#include "engine/engine.hpp"
#include "window/shared/peer_word_table.hpp"
#include "window/shared/regions.hpp"
#include "window/shared/updater.hpp"
#include "window/target/lock_queue.hpp"
#include "window/target/mailbox_reader.hpp"
#include "window/target/registered_regions.hpp"

namespace plumb::core {

// What messages can reach of one window in this process.
struct ServedWindow {
  // Fixed at creation.
  std::uint64_t context = 0;
  int rank = 0;
  const Roster* members = nullptr;
  MappedMemory memory;
  std::uint64_t bytes = 0;
  std::uint64_t unit = 1;
  bool dynamic = false;
  const NodeBlock* block = nullptr;
  Control* control = nullptr;
  std::shared_ptr<PeerWordTable> words;
  std::shared_ptr<const ProcessStripes> process_stripes;  // If the memory is the program's.
  std::unique_ptr<MailboxReader> mailbox{};               // If the block has mailboxes.

  // Under the engine's lock.
  RegionTable regions{};
  RegisteredRegions registered{};
  std::map<TransportId, std::unique_ptr<Registration>> registrations{};  // Of `memory`.
  LockQueue locks{};
};

}  // namespace plumb::core
