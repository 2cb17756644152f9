#pragma once

#include <cstddef>
#include <cstdint>

namespace plumb::core {

// What MPI forbids, but some MPI carries out. Each is one kind of call, with what it then does.
enum class Violation : std::uint8_t {
  operation_without_epoch,  // Is complete when it returns.
  operation_outside_epoch,  // The same, for a rank that the open epochs leave out.
  request_in_active_epoch,
  flush_without_lock,
  lock_in_start_epoch,
  overlapping_epochs,      // Any other pair. Each ends with its own call.
  repeated_lock,           // With no_check. Does nothing.
  repeated_start,          // Adds its ranks to the epoch.
  unlock_of_other_kind,    // Unlock after lock_all, or unlock_all after lock.
  complete_without_start,  // Does nothing.
  free_in_lock_or_start,   // Completes the operations under way.
  free_in_other_epoch,     // The same.
  overlapping_attach,      // Memory stays attached until each attachment has been detached.
  null_base,               // Displacements are addresses.
  // The front door deals with these itself.
  mismatched_operation,
  odd_argument,
};

inline constexpr std::size_t kViolationKinds =
    static_cast<std::size_t>(Violation::odd_argument) + 1;

}  // namespace plumb::core
