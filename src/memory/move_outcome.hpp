#pragma once

#include <cstdint>
#include <string_view>

namespace plumb::core {

// What plumb_map_own_memory did with the memory of a created window or an attached region.
enum class MoveOutcome : std::uint8_t {
  not_asked,
  allocated,  // It is the heap's, which peers map anyway.
  moved,
  // The refusals, in the order of their counters.
  no_peer,
  stack,
  file,
  inaccessible,
  in_use,
  device,
  no_protection,
  no_resources,
};

inline bool is_refusal(MoveOutcome outcome) { return outcome > MoveOutcome::moved; }

// A clause about the memory: "it lies on a thread's stack".
std::string_view explain(MoveOutcome outcome);
// Enters it in the statistics.
void count_outcome(MoveOutcome outcome);

}  // namespace plumb::core
