#pragma once

#include <cstddef>
#include <optional>

// rxm gives its inner completion queue room for FI_UNIVERSE_SIZE peers, 1024 by default. Some cards
// have no queue that long, and then no endpoint opens.

namespace plumb::core::ofi {

// The entries of the longest completion queue that any verbs device here allows; 0 if unknown.
std::size_t longest_device_queue();

// The FI_UNIVERSE_SIZE that fits such a queue. Nothing if the default does, or if the user has
// sized the queue.
std::optional<std::size_t> universe_to_fit(std::size_t queue_entries);

}  // namespace plumb::core::ofi
