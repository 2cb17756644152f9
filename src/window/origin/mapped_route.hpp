#pragma once

#include "team/team.hpp"
#include "window/access/access.hpp"
#include "window/shared/updater.hpp"

namespace plumb::core {

// The route to memory that this process can address. An access is complete on return, so this keeps
// nothing for each target, and needs no lock.
class MappedRoute {
 public:
  MappedRoute(const Team& team, const NodeBlock& block);

  Status carry(int rank, const MappedMemory& memory, const Access& access) const;

  // This process, as the owner of a stripe.
  std::int32_t pid() const { return pid_; }

 private:
  Status blame(std::int32_t pid, int rank) const;

  const Team& team_;
  const NodeBlock& block_;
  std::int32_t pid_;
};

}  // namespace plumb::core
