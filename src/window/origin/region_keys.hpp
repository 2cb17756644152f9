#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "team/team.hpp"
#include "window/access/access.hpp"
#include "window/origin/copy_batches.hpp"
#include "window/shared/regions.hpp"

namespace plumb::core {

class KeyDirectory;

// The keys that this process holds to the regions of one target of a dynamic window; see
// RegisteredRegions. A region stays attached for as long as its key is here, so this also checks
// bounds. Under the engine's lock.
class RegionKeys {
 public:
  struct Key {
    Region bounds;
    CopyBatches::DestinationPtr destination;  // Null if it could not be registered.
  };

  // `batches` has the copies that use the keys.
  RegionKeys(KeyDirectory& directory, const Team& team, int rank, CopyBatches& batches);
  RegionKeys(const RegionKeys&) = delete;
  RegionKeys& operator=(const RegionKeys&) = delete;
  ~RegionKeys();

  // The key that covers all of the access, if any. Valid until the next poll.
  const Key* find(const Access& access) const;
  // Asks for the key to its first byte, unless that is here. The request leaves with the next
  // record, and the key comes ahead of that record's answer.
  void request(const Access& access);

  // Releases the revoked keys that no copy uses any more. Returns whether there were any.
  bool release_unused();

 private:
  friend class KeyDirectory;

  struct Revoked {
    std::uint64_t number;
    CopyBatches::DestinationPtr destination;  // Each copy that uses it shares it.
  };

  const Key* key_at(std::uint64_t address) const;
  void take_grant(const MessageHeader& header, ConstBytes payload);
  void take_revocation(const MessageHeader& header);

  KeyDirectory& directory_;
  const Team& team_;
  Peer& peer_;
  CopyBatches& batches_;
  std::map<std::uint64_t, Key> keys_;  // By their first bytes.
  std::vector<Revoked> revoked_;
};

// Hands grants and revocations to the RegionKeys that they are for. Under the engine's lock.
class KeyDirectory {
 public:
  explicit KeyDirectory(Engine& engine) : engine_(engine) {}

  void handle(Peer& from, const MessageHeader& header, ConstBytes payload);
  // As RegionKeys::release_unused, for all.
  bool advance() { return !releasing_.empty() && release_unused(); }

 private:
  friend class RegionKeys;

  bool release_unused();

  Engine& engine_;
  std::map<std::pair<ProcessId, std::uint64_t>, RegionKeys*> all_;  // By target and context.
  std::vector<RegionKeys*> releasing_;
};

}  // namespace plumb::core
