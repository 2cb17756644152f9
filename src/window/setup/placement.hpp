#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/alignment.hpp"
#include "base/status.hpp"
#include "window/shared/node_block.hpp"

namespace plumb::core {

struct SegmentRequest {
  std::uint64_t bytes = 0;
  Alignment alignment;
};

// Where the segments lie in a NodeBlock. The offsets keep their alignment in any mapping that is
// aligned to `alignment`.
struct Placement {
  std::uint64_t bytes = 0;
  Alignment alignment;
  std::vector<std::uint64_t> segment_offsets;
};

// Each request has passed check_affordable(). Contiguous segments adjoin, and only the first is
// aligned.
Placement place_segments(std::span<const SegmentRequest> requests, bool contiguous,
                         NodeBlock::Signals signals);

}  // namespace plumb::core
