#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "memory/descriptor_server.hpp"

namespace plumb::core::shm {

// Where a process is, by the inodes of its namespaces, and where it would serve its descriptors.
struct HandoverOffer {
  std::uint64_t user_namespace = 0;  // 0 if /proc does not show the two.
  std::uint64_t pid_namespace = 0;
  DescriptorSource source;
};

// Decides for each peer whether descriptors are opened through /proc or handed over. Both come to
// the same answer from the two offers, so a job in one user namespace has no socket and no thread.
class Handover {
 public:
  // A peer has `limit` to meet this process in turn.
  explicit Handover(std::chrono::milliseconds limit);

  const HandoverOffer& offer() const { return offer_; }

  // Prepares for opening the files of the peer that owns `inbox`.
  Status meet(const HandoverOffer& theirs, const FileKey& inbox);

 private:
  std::chrono::milliseconds limit_;
  HandoverOffer offer_;
  std::unique_ptr<DescriptorServer> server_;
};

}  // namespace plumb::core::shm
