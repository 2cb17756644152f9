#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// The kernel's limit on memory that a process pins for a card: `ulimit -l`.

namespace plumb::core::fabric {

struct LockLimit {
  std::optional<std::uint64_t> bytes;  // Empty if none binds this process.
  std::uint64_t pinned = 0;            // By anyone in the process.

  static LockLimit read();
  // `status` is the text of /proc/self/status.
  static LockLimit parse(std::string_view status, std::optional<std::uint64_t> soft_limit);
};

inline constexpr std::string_view kLockLimitRemedy =
    "set `ulimit -l unlimited` for the job, in /etc/security/limits.conf or the batch system";

}  // namespace plumb::core::fabric
