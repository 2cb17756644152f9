#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "window/shared/regions.hpp"

namespace plumb::core {

// The regions of a dynamic window that are registered with a fabric, and who holds their keys. A
// card that meets a stale key breaks the whole connection, so a registration outlives every copy
// that could name it (tests/models/keys.pml):
//
//   origin (RegionKeys)                          target
//     first put or get    --- want_key ------>   registers, and records the holder
//     keeps key and bounds <-- grant_key ------
//     copies              ==== RDMA =========>
//     starts no more      <-- revoke_key -----   detach
//     its copies are over --- release_key --->   when each holder has, or is gone: deregisters
//
// Under the engine's lock.
class RegisteredRegions {
 public:
  // Where its messages go.
  struct Origins {
    Engine& engine;
    const Roster& members;
    std::uint64_t context;
  };

  // Sends that rank the key to `address`, which lies in `attached`, unless it has it.
  void grant(const Origins& origins, int rank, const Region& attached, std::uint64_t address);
  // Asks for the keys to any part of that range back. Returns their numbers, for retire().
  std::vector<std::uint64_t> revoke(const Origins& origins, const Region& range);
  void release(Peer& holder, std::uint64_t number);

  // Deregisters that revoked region, or returns the rank of a holder that has yet to release it.
  std::optional<int> retire(std::uint64_t number);
  bool is_held_by(Peer& holder, std::uint64_t number) const {
    return revoked_.at(number).holders.contains(&holder);
  }

 private:
  struct Entry {
    Region region;
    std::uint64_t number = 0;  // Tells it from a later one at the same address.
    std::map<TransportId, std::unique_ptr<Registration>> registrations{};  // Null if refused.
    std::map<Peer*, int> holders{};                                        // With their ranks.
  };

  Entry& entry_for(const Region& attached, std::uint64_t address);

  std::map<std::uint64_t, Entry> granted_;  // Disjoint, by their ends.
  std::map<std::uint64_t, Entry> revoked_;  // By number.
  std::uint64_t last_number_ = 0;
};

}  // namespace plumb::core
