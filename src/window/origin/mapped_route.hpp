#pragma once

#include "team/team.hpp"
#include "window/access/access.hpp"
#include "window/origin/helped_copy.hpp"
#include "window/shared/updater.hpp"

namespace plumb::core {

// The route to memory that this process can address. An access is complete on return, so this keeps
// nothing for each target. Thread-safe; only a long copy takes the engine's lock.
class MappedRoute {
 public:
  // A put or get of this size is offered to its target, so the hot paths leave it alone.
  static constexpr std::uint64_t kLongCopyBytes =
      HelpedCopy::least_bytes(HelpedCopy::Means::mapping);

  MappedRoute(const Team& team, const NodeBlock& block, Sessions& sessions);

  Status carry(int rank, const Target& target, const MappedMemory& memory, const Access& access);

  // This process, as the owner of a stripe.
  std::int32_t pid() const { return pid_; }

 private:
  Status share_copy(int rank, const Target& target, std::byte* window_base, const Access& access);
  Status blame(std::int32_t pid, int rank) const;

  const Team& team_;
  const NodeBlock& block_;
  std::int32_t pid_;
  HelpedCopy help_;
};

}  // namespace plumb::core
